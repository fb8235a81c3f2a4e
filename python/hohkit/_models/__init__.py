"""Reads other libraries' tree models into the core's flat format."""

from .ensemble import TreeEnsemble

__all__ = ["TreeEnsemble"]
