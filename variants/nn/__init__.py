"""The small modules that layers and the stack are made of."""
