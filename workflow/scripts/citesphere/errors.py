"""The one error that users are meant to see."""


class InputError(ValueError):
    """A fault in the user's files or settings. The message names the file or key, the cause and the fix."""
