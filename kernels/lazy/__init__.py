"""Values that stand for a large tensor, which a kernel may never have to build."""
