"""`gnngrid predict`: stored models on new rows."""
