"""Hydra configs, read as pkg://gnngrid.conf."""
