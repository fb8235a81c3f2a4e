"""Reads other libraries' tree models into the core's flat format."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .ensemble import TreeEnsemble

__all__ = ["TreeEnsemble"]


def __getattr__(name: str) -> Any:
    # The readers load on first use, since a hierarchy needs only `conditions`.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .ensemble import TreeEnsemble

    return TreeEnsemble
