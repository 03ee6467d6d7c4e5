"""Two centres with z=2, by boxes of their bisector alone."""
