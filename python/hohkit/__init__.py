"""Find the contexts in which an outcome changes, and how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Both must load first: one notes OMP_NUM_THREADS before Dask can change it, and one lets old pickles open.
from ._base import thread_share  # noqa: F401
from ._base.archive import old_modules  # noqa: F401

if TYPE_CHECKING:
    from . import datasets as datasets
    from . import sdm as sdm
    from ._base.archive.file import load as load
    from ._base.archive.file import save as save
    from ._cohorts import Analysis as Analysis
    from ._cohorts import Associations as Associations
    from ._cohorts import Validation as Validation
    from ._cohorts import analyse as analyse
    from ._cohorts import associations as associations
    from ._cohorts import confounding as confounding
    from ._cohorts import validate as validate
    from ._compare import ModelComparison as ModelComparison
    from ._compare import compare_models as compare_models
    from ._core import __version__ as __version__
    from ._explain import Explanation as Explanation
    from ._explain import explain as explain
    from ._hierarchy import EvidenceMap as EvidenceMap
    from ._hierarchy import Hierarchy as Hierarchy
    from ._hierarchy import HierarchyComparison as HierarchyComparison
    from ._hierarchy import Stability as Stability
    from ._hierarchy import compare_hierarchies as compare_hierarchies
    from ._hierarchy import effect_sizes as effect_sizes
    from ._hierarchy import evidence_map as evidence_map
    from ._hierarchy import expert_hoh as expert_hoh
    from ._hierarchy import machine_hoh as machine_hoh
    from ._io import read_table as read_table
    from ._io.abundance import Abundance as Abundance
    from ._io.abundance import read_abundance as read_abundance
    from ._models import TreeEnsemble as TreeEnsemble
    from ._shapley import ShapleyValues as ShapleyValues
    from ._shapley import shapley as shapley
    from ._trees.forest import ConditionalForestClassifier as ConditionalForestClassifier
    from ._trees.forest import ConditionalForestRegressor as ConditionalForestRegressor
    from ._trees.independence import independence_test as independence_test
    from ._trees.tree.estimators import ConditionalSurvivalTree as ConditionalSurvivalTree
    from ._trees.tree.estimators import ConditionalTreeClassifier as ConditionalTreeClassifier
    from ._trees.tree.estimators import ConditionalTreeRegressor as ConditionalTreeRegressor
    from .sdm._glm import BaggedGLM as BaggedGLM

# Names load on first use, so that the command line starts without scikit-learn or pandas.
_EXPORTS = {
    "_base.archive.file": ["load", "save"],
    "_cohorts": [
        "Analysis",
        "Associations",
        "Validation",
        "analyse",
        "associations",
        "confounding",
        "validate",
    ],
    "_compare": ["ModelComparison", "compare_models"],
    "_core": ["__version__"],
    "_explain": ["Explanation", "explain"],
    "_hierarchy": [
        "EvidenceMap",
        "Hierarchy",
        "HierarchyComparison",
        "Stability",
        "compare_hierarchies",
        "effect_sizes",
        "evidence_map",
        "expert_hoh",
        "machine_hoh",
    ],
    "_io": ["read_table"],
    "_io.abundance": ["Abundance", "read_abundance"],
    "_models": ["TreeEnsemble"],
    "_shapley": ["ShapleyValues", "shapley"],
    "_trees.forest": ["ConditionalForestClassifier", "ConditionalForestRegressor"],
    "_trees.independence": ["independence_test"],
    "_trees.tree.estimators": [
        "ConditionalSurvivalTree",
        "ConditionalTreeClassifier",
        "ConditionalTreeRegressor",
    ],
    "sdm._glm": ["BaggedGLM"],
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
