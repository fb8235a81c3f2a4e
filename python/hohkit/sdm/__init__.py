"""Species distribution models: from records and layers to an evaluation and a map."""

from ._evaluate import evaluate
from ._evaluation import Evaluation
from ._maps import SuitabilityMap, predict_map
from ._records import SiteTable, site_table
from ._species import SpeciesModels, fit_species

__all__ = [
    "Evaluation",
    "SiteTable",
    "SpeciesModels",
    "SuitabilityMap",
    "evaluate",
    "fit_species",
    "predict_map",
    "site_table",
]
