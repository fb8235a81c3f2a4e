"""How results are shown: the report, figures, diagrams and labels. It knows no method."""

MOST_DRAWN_LEAVES = 300
