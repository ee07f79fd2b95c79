# The control that ignores its input: the training labels' majority or mean
_target_: gnngrid.controls.Constant
