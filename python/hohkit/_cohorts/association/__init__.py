"""Tests every feature against the response."""
