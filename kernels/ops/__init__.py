"""The operations that layers call: sums, products, softmax and norms over a graph's edges and nodes."""
