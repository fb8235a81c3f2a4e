"""Applies a saved model to a new file."""
