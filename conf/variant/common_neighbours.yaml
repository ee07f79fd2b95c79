# The control for plain links: the number of neighbours that two nodes share
_target_: gnngrid.controls.CommonNeighbours
