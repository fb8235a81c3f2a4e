"""Species distribution models: from records and layers to an evaluation and a map."""

from ._analysis import SpeciesAnalysis, analyse
from ._ensemble import SpeciesEnsemble
from ._evaluation import Evaluation, evaluate
from ._maps import SuitabilityMap, predict_map
from ._projection import Projection, project
from ._records import SiteTable, site_table
from ._species import SpeciesModels, fit_species

__all__ = [
    "Evaluation",
    "Projection",
    "SiteTable",
    "SpeciesAnalysis",
    "SpeciesEnsemble",
    "SpeciesModels",
    "SuitabilityMap",
    "analyse",
    "evaluate",
    "fit_species",
    "predict_map",
    "project",
    "site_table",
]
