"""The results store, and the runs that are on their way into it."""
