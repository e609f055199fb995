"""The compiled forms of the functions that kernels may call, against NumPy's."""

import numpy as np

from msbench.jit import count_ones, exp, kernel, matrices, softplus


@kernel
def elementary(x, words, out):
    for k in range(len(x)):
        out[0, k], out[1, k], out[2, k] = exp(x[k]), softplus(x[k]), count_ones(words[k])


@kernel
def products(a, b, out):
    matrices.add_row_products(a, b, out[0, :5, :5])
    matrices.multiply(a, b[0], out[0, 6, :5])
    matrices.add_row_gram(a, out[1, :5, :5])
    matrices.subtract_column_gram(a[:, :5], out[2, :5, :5])
    matrices.divide_by_transpose(a[:, :5], out[3, :5, :3])


def test_elementary_functions_are_right_to_a_few_units_in_the_last_place():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-700, 700, 5000), rng.standard_normal(5000), [0, 1e-300]])
    words, out = rng.integers(2**64, size=len(x), dtype=np.uint64), np.empty((3, len(x)))
    elementary(x, words, out)
    np.testing.assert_allclose(out[0], np.exp(x), rtol=1e-15)
    np.testing.assert_allclose(out[1], np.logaddexp(0, x), rtol=2e-15)
    assert out[2].tolist() == [int(word).bit_count() for word in words]


def test_elementary_functions_take_extreme_numbers():
    out = np.empty((3, 4))
    elementary(np.array([-1e300, -800, 800, 1e300]), np.zeros(4, np.uint64), out)
    assert out[:2].tolist() == [[0, 0, np.inf, np.inf], [0, 0, 800, 1e300]]


def test_products_on_slices_change_only_what_they_should():
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 5, 9))
    compiled = rng.standard_normal((4, 7, 8))
    plain = compiled.copy()
    products(a, b, compiled)
    products.py_func(a, b, plain)
    np.testing.assert_allclose(compiled, plain, rtol=1e-10)
