"""What makes two runs the same run, users' code included."""

# The groups of the config that decide a score.
SETTINGS = ("variant", "task", "model", "train")
# Keys under `task` that change its data's splits, and that its class never sees. They are left out when null.
SPLITTING = ("labels_per_class", "shares")
THINNING = "label_fraction"
