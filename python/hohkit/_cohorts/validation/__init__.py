"""Scores a learner on cohorts that it has not seen."""
