"""Find the contexts in which an outcome changes, and how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _thread_share  # noqa: F401 (notes OMP_NUM_THREADS before a Dask cluster can change it)

if TYPE_CHECKING:
    from . import datasets as datasets
    from ._compare import compare_models as compare_models
    from ._core import __version__ as __version__
    from ._ensemble import TreeEnsemble as TreeEnsemble
    from ._explain import explain as explain
    from ._forest import ConditionalForestClassifier as ConditionalForestClassifier
    from ._forest import ConditionalForestRegressor as ConditionalForestRegressor
    from ._glm import BaggedGLM as BaggedGLM
    from ._hierarchy import compare_hierarchies as compare_hierarchies
    from ._hierarchy import expert_hoh as expert_hoh
    from ._hierarchy import machine_hoh as machine_hoh
    from ._independence import independence_test as independence_test
    from ._io import read_table as read_table
    from ._io.abundance import read_abundance as read_abundance
    from ._tree.estimators import ConditionalSurvivalTree as ConditionalSurvivalTree
    from ._tree.estimators import ConditionalTreeClassifier as ConditionalTreeClassifier
    from ._tree.estimators import ConditionalTreeRegressor as ConditionalTreeRegressor

# Names load on first use, so that the command line starts without scikit-learn or pandas.
_EXPORTS = {
    "_compare": ["compare_models"],
    "_core": ["__version__"],
    "_ensemble": ["TreeEnsemble"],
    "_explain": ["explain"],
    "_forest": ["ConditionalForestClassifier", "ConditionalForestRegressor"],
    "_glm": ["BaggedGLM"],
    "_hierarchy": ["compare_hierarchies", "expert_hoh", "machine_hoh"],
    "_independence": ["independence_test"],
    "_io": ["read_table"],
    "_io.abundance": ["read_abundance"],
    "_tree.estimators": ["ConditionalSurvivalTree", "ConditionalTreeClassifier", "ConditionalTreeRegressor"],
}
_SUBMODULES = ["datasets", "sdm"]
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted([*_HOMES, *_SUBMODULES])


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
