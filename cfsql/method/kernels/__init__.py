"""The array operations that the method is written in. None of them holds a formula of the method.

Each has two bodies with the same result: one in NumPy, which needs no compiler, and a plain loop, which Numba
compiles for a large job. `compiling.py` tells how.
"""
