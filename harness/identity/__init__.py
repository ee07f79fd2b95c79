"""What makes two runs the same run, users' code included."""

# The groups of the config that decide a score.
SETTINGS = ("variant", "task", "model", "train")
