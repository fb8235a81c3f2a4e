"""The whole analysis behind `hohkit explain`."""
