"""`gnngrid reproduce`: papers' recipes, and the verdicts on our scores."""
