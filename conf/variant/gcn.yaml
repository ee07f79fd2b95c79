# Graph convolution: a sum over neighbours, weighted by degrees (Kipf & Welling 2017)
_target_: gnngrid.variants.GCN
bias: true
