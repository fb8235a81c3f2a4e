"""Conditional forests."""

from .estimators import ConditionalForestClassifier, ConditionalForestRegressor

__all__ = ["ConditionalForestClassifier", "ConditionalForestRegressor"]
