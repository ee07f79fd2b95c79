"""From a command's words and YAML files to each cell's checked config."""
