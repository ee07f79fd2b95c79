"""Advice for a task, and pictures of runs."""
