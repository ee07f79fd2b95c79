"""From a data set to batches: packing, sampling, and padding for steps that a GPU replays."""
