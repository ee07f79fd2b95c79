"""From the configs of a grid to its stored runs."""
