"""Model folders, which answering needs without any of the training code."""

from kgzl.storage.saved_model import SavedModel

__all__ = ["SavedModel"]
