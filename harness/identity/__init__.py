"""What makes two runs the same run, users' code included."""
