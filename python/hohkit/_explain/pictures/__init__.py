"""The two pictures of an explanation. They are laid out in points, so that text never has to shrink."""
