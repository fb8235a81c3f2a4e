"""Conditional inference trees. Only `estimators` and `base` need scikit-learn."""
