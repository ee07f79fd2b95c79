"""Stored runs applied to new rows."""
