"""Tasks that rank candidates for a query: link prediction and recommendation."""
