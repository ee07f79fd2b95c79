"""The one training loop, with its optimiser, schedule and checkpoints."""
