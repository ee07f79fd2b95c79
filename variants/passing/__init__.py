"""Message passing: the base class of every variant, its two back ends, and graphs as they see them."""
