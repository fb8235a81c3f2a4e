"""Coordinates, grids and distances on the earth."""
