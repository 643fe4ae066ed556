"""The array operations that the method is written in. The formulas that they serve stand one folder up.

Each has two bodies with the same result: one in NumPy, which needs no compiler, and a plain loop, which Numba
compiles for a large job. `compiling.py` tells how.
"""
