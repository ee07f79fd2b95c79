# Composes neighbours with learned relation states (Vashishth et al. 2020)
_target_: gnngrid.variants.CompGCN
composition: multiply  # or subtract, or correlate
