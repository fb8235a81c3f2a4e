"""The steps of a scikit-learn pipeline that an archive may hold. No other foreign object is rebuilt."""

from importlib import import_module
from typing import Any

import numpy as np

_ALLOWED = {
    "sklearn.compose": "ColumnTransformer make_column_selector",
    "sklearn.feature_selection": "GenericUnivariateSelect SelectFdr SelectFpr SelectFwe SelectKBest "
    "SelectPercentile VarianceThreshold chi2 f_classif f_regression mutual_info_classif "
    "mutual_info_regression",
    "sklearn.impute": "MissingIndicator SimpleImputer",
    "sklearn.pipeline": "FeatureUnion Pipeline",
    "sklearn.preprocessing": "Binarizer FunctionTransformer KBinsDiscretizer MaxAbsScaler MinMaxScaler "
    "OneHotEncoder OrdinalEncoder PowerTransformer QuantileTransformer RobustScaler StandardScaler "
    "TargetEncoder",
    "numpy": "arcsinh cbrt exp expm1 log log10 log1p log2 negative sqrt tanh "
    "bool_ float32 float64 int32 int64 number object_",
    "builtins": "bool float int object str",
}
_MODULES = {name: module for module, names in _ALLOWED.items() for name in names.split()}


def name_of(value: Any) -> str | None:
    """Of an allowed class or function."""
    name = "bool_" if value is np.bool_ else getattr(value, "__name__", "")
    return name if isinstance(name, str) and name in _MODULES and named(name) is value else None


def named(name: str) -> Any:
    return getattr(import_module(_MODULES[name]), name)


def is_step(value: Any) -> bool:
    return type(value).__module__.startswith("sklearn.") and name_of(type(value)) is not None


def step_from(name: str, fields: dict[str, Any]) -> Any:
    if not _MODULES[name].startswith("sklearn."):
        raise KeyError(name)
    step = object.__new__(named(name))
    # scikit-learn warns here if another of its versions fitted the step.
    getattr(step, "__setstate__", vars(step).update)(fields)
    return step
