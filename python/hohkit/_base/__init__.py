"""What everything stands on: checks, parallel runs, whole-or-nothing files, the archive, and words."""
