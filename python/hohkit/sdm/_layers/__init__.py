"""Raster files, read as layers on one grid."""
