# GraphSAGE: a node's own state beside its neighbours' mean (Hamilton et al. 2017)
_target_: gnngrid.variants.SAGE
bias: true
