"""Searches for settings, which see validation scores only."""
