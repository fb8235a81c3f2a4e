"""Evidence whose outcomes are effect sizes, each with a known sampling variance."""
