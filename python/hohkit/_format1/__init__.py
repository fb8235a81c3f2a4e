"""Opens what hohkit 0.1.0 pickled: finds each class where it now lives, and brings its fields up to date."""

import io
import pickle
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from hohkit._base.archive.kinds import KINDS, class_of

# By class, the module and the function that take its old fields and give today's.
_UPGRADES = {
    "ConditionalForest": ("trees", "forest"),
    "ConditionalTree": ("trees", "tree"),
    "TreeEnsemble": ("trees", "ensemble"),
    "Explanation": ("explanations", "explanation"),
    "ModelComparison": ("explanations", "comparison"),
    "Hierarchy": ("hierarchies", "hierarchy"),
    "BaggedGLM": ("species", "glm"),
    "Evaluation": ("species", "evaluation"),
    "SuitabilityMap": ("species", "suitability_map"),
    "SiteTable": ("species", "site_table"),
}
# A class is found by its name among the kinds, but for these: each has this kind now, or with None opens as
# bare fields for an upgrade to read.
_CHANGED: dict[str, str | None] = {
    "hohkit._explain.study.Study": None,
    "hohkit._explain.study.Candidates": None,
    "hohkit._explain.selection.Selection": None,
    "hohkit._explain.resampling.Resampling": None,
    "hohkit._tree.engine.GrownTree": None,
    "hohkit._forest.recipe.Recipe": "forest_recipe",
    "hohkit._hierarchy.evidence.Evidence": None,
    "hohkit._hierarchy.nodes.Graft": "hierarchy_subtree",
    "hohkit._hierarchy.nodes.Trial": "hierarchy_candidate",
    "hohkit._hierarchy.selection.Selection": "attribute_selection",
    "hohkit._hierarchy.comparison.Comparison": "hierarchy_comparison",
}


def todays_class(module: str, name: str) -> type:
    if (path := f"{module}.{name}") in _CHANGED:
        kind = _CHANGED[path]
        return SimpleNamespace if kind is None else class_of(kind)
    for kind, home in KINDS.items():
        if home.endswith(f":{name}"):
            return class_of(kind)
    raise AttributeError(f"hohkit 0.1.0 saved no {path}.")


def fields_from(kind: type, sealed: bytes) -> dict[str, Any]:
    """Today's fields for an object of format 1."""
    fields = _Unpickler(io.BytesIO(sealed)).load()
    for base in kind.__mro__:
        if base.__name__ in _UPGRADES:
            module, function = _UPGRADES[base.__name__]
            return getattr(import_module(f".{module}", __name__), function)(fields)
    return fields


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("hohkit.") and module != "hohkit._core":
            return todays_class(module, name)
        return super().find_class(module, name)
