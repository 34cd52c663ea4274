"""Positive-cell calls at a stated FDR for CITE-seq antibody counts.

Import from the submodules: this one stays empty, because every workflow job pays for what it imports.
"""

__version__ = "0.1.0"
