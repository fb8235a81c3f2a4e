"""Generators of synthetic data with a known truth."""

from ._abundances import make_abundances as make_abundances
from ._dataset import Simulation as Simulation
from ._effects import make_effects as make_effects
from ._evidence import make_evidence as make_evidence
from ._interactions import make_interactions as make_interactions
from ._occurrences import make_occurrences as make_occurrences
from ._phenotype import make_phenotype as make_phenotype
