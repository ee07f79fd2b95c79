# @package _global_
# The benchmark keeps the classic model, in place of the tuned default.
