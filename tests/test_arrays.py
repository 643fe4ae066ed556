"""The array operations, on values that are easy to get wrong."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cfsql.method.arrays import distinct
from cfsql.method.kernels.accumulator import top
from cfsql.method.kernels.matrix import Vector


@given(st.lists(st.sampled_from([-np.inf, -2.5, -0.0, 0.0, 1e-20, 0.1 + 0.2, 0.3, 7]), min_size=1), st.integers(1, 4))
def test_top_gives_ties_to_the_smaller_index(values, count):
    indexes = np.arange(len(values))[::-1]
    candidates = [place for place, value in enumerate(values) if value > -np.inf]
    expected = sorted(candidates, key=lambda place: (-np.float32(values[place]), indexes[place]))[:count]
    assert (
        top(Vector(indexes, np.array(values, float)), count, -np.inf, np.ones(len(values), bool)).tolist() == expected
    )


@given(st.lists(st.integers(0, 5) | st.integers(0, 2**31) | st.integers(-(2**63), 2**63 - 1)))
def test_distinct_is_unique(values):
    found, inverse = distinct(np.array(values, np.int64))
    assert (found.tolist(), found[inverse].tolist()) == (sorted(set(values)), values)
