"""The figures of Shapley values, drawn so that they can shrink to a journal's column."""
