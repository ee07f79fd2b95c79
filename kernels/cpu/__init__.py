"""Loops that Numba compiles, for float32 on a CPU. Each has a twin in plain torch, for all else.

They check no index: their callers do. They are compiled on first use, and then kept on disk.
"""
