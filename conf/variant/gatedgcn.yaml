# A gate for each edge and feature, with edge states (Bresson & Laurent 2017)
_target_: gnngrid.variants.GatedGCN
