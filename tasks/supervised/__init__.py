"""Tasks with a label for each node, graph or structure."""
