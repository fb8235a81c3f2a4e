"""The pictures of associations, laid out in points for a narrow column."""
