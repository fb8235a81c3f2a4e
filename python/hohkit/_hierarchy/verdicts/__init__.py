"""Evidence whose outcomes are verdicts, such as supported, inconsistent and questioned."""
