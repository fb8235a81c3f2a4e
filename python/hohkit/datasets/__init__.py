"""Generators of synthetic data with a known truth."""

from ._dataset import Simulation as Simulation
from ._interactions import make_interactions as make_interactions
