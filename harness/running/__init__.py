"""`gnngrid run`: from a grid's cells to their stored runs."""
