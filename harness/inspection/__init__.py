"""`gnngrid inspect`: a task's statistics with advice, and pictures of runs."""
