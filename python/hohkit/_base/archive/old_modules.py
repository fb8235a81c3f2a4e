"""Stands in for the modules that pickles of hohkit 0.1.0 name, and that have since moved.

Pickle imports a class's module before any of hohkit's code can step in, so the import itself must succeed.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED = frozenset(
    f"hohkit.{name}"
    for name in (
        *("_tree", "_tree.estimators", "_forest", "_forest.estimators", "_glm", "_glm.estimator"),
        *("_ensemble", "_ensemble.ensemble", "_columns", "_columns.table", "_columns.kinds"),
        "_hierarchy.comparison",
    )
)


class _StandIns:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def todays(name: str) -> Any:
            if not name[:1].isupper():
                raise AttributeError(name)
            return import_module("hohkit._format1").todays_class(module.__name__, name)

        vars(module)["__getattr__"] = todays


sys.meta_path.append(_StandIns())
