"""The kernels of the sparse products, against the bodies of their ops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.guarded import needs_compiler
from support.layouts import dtypes, examples, generators, scattered, thread_counts
from support.op_kernels import assert_matches_body

from glassgrad._table.sparse import sampled_product, sparse_product

pytestmark = needs_compiler


@examples
@given(generators, dtypes, thread_counts, st.sampled_from([1, 3, 16, 49, 64, 130]), st.booleans())
def test_the_product_and_its_sampled_form(rng, dtype, threads, width, specials):
    height, depth = rng.integers(1, 40, 2).tolist()
    count = int(rng.choice([40, 1000]))
    rows = np.sort(rng.integers(height, size=count))
    entries = np.stack([rows, rng.integers(depth, size=count), rng.permutation(count)])
    values, dense = scattered(rng, (count,), dtype), scattered(rng, (depth, width), dtype, specials)
    left = scattered(rng, (height, width), dtype)

    assert_matches_body("sparse_product", threads, values, dense, entries, None, height, terms=1)
    assert_matches_body("sampled_product", threads, left, dense, entries, None, terms=1)


@pytest.mark.parametrize("index", [-1, 2])
@pytest.mark.parametrize("field", range(3))
def test_an_entry_out_of_range_is_declined(field, index):
    entries, dense = np.array([[0, 1]] * 3), np.ones((2, 4))
    entries[field, 1] = index

    assert sparse_product.kernel.on_arrays(np.ones(2), dense, entries, None, 2) is None
    assert sampled_product.kernel.on_arrays(dense, dense, entries, None) is None
