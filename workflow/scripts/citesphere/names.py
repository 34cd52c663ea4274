"""Help with names that users mistype."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known`; empty where nothing is known."""
    folded = {other.casefold(): other for other in known}
    nearest = get_close_matches(name.casefold(), folded, n=1, cutoff=0)
    return f"The nearest is '{folded[nearest[0]]}'." if nearest else ""
