# The control that ignores edges
_target_: gnngrid.variants.MLP
bias: true
