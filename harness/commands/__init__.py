"""A file for each command: its Python function, its options, and what it prints."""
