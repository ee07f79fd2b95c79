"""From raw columns and graphs to a model's input features."""
