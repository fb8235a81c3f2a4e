"""Saving and opening: the archive of `save` and `load`, and pickles, which hold the same state."""
