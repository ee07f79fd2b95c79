"""The stack of layers around a variant, and what a task gives it."""
