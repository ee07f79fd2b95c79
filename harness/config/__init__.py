"""From the words of a command and YAML files to a checked config for each run."""
