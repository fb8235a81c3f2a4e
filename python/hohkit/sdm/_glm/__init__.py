"""Bagging GLM: many logistic regressions on balanced draws."""

from .estimator import BaggedGLM

__all__ = ["BaggedGLM"]
