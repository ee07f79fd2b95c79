"""`gnngrid tune`: searches on validation scores."""
