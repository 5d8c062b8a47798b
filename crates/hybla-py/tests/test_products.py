import hybla
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from support import LAYOUTS, WRITABLE_LAYOUTS, assert_product, random, read_only

SHAPES = [
    ((5, 4), (4, 3)),
    ((4,), (4, 3)),
    ((5, 4), (4,)),
    ((4,), (4,)),
    ((2, 5, 4), (4, 3)),
    ((2, 1, 5, 4), (3, 4, 2)),
    ((4,), (2, 4, 3)),
    ((2, 5, 4), (4,)),
    ((0, 4), (4, 3)),
    ((5, 4), (4, 0)),
    ((5, 0), (0, 3)),
    ((0,), (0,)),
    ((0, 5, 4), (4, 3)),
    ((2, 5, 0), (2, 0, 3)),
    ((2, 0, 4), (4, 3)),
]


@pytest.mark.parametrize(("left", "right"), SHAPES)
def test_shapes_follow_numpy(left, right, dtype):
    a, b = random(left, dtype), random(right, dtype)
    c = hybla.matmul(a, b)
    assert type(c) is type(a @ b) and c.dtype == dtype
    assert_product(c, a, b)
    out = np.full(c.shape, np.nan, dtype)
    assert hybla.matmul(a, b, out) is out
    assert_product(out, a, b)


@pytest.mark.parametrize(
    ("left", "right"), [((2, 3), (2, 3)), ((3,), (2,)), ((), (2,)), ((2, 2, 2), (3, 2, 2))]
)
def test_shapes_that_do_not_fit(left, right):
    with pytest.raises(ValueError):
        hybla.matmul(np.ones(left), np.ones(right))


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_input_layouts(layout, dtype):
    a, b = random((21, 17), dtype), random((17, 19), dtype)
    assert_product(hybla.matmul(layout(a), layout(b)), a, b)


@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS.values(), ids=WRITABLE_LAYOUTS)
def test_output_layouts(layout, dtype):
    a, b, c = (np.round(8 * random(shape, dtype)) for shape in [(9, 7), (7, 11), (9, 11)])
    alpha = 2 + 1j if dtype.kind == "c" else 2
    out = layout(c.copy())
    hybla.gemm(alpha, a, b, -3, out)
    assert np.array_equal(out, alpha * a @ b - 3 * c)


def test_broadcast_inputs():
    a, b = np.broadcast_to(random(20), (30, 20)), np.broadcast_to(2.0, (20, 10))
    assert_product(hybla.matmul(a, b), a, b)


def test_zero_coefficients_hide_nan():
    nan, c = np.full((3, 3), np.nan), np.full((3, 3), np.nan)
    hybla.gemm(1, np.eye(3), np.eye(3), 0, c)
    hybla.gemm(0, nan, nan, 2, c)
    assert np.array_equal(c, 2 * np.eye(3))


def test_an_empty_output_gives_a_report():
    assert hybla.gemm(1, np.ones((0, 2)), np.ones((2, 3)), 1, np.ones((0, 3))).flops == 0


@pytest.mark.parametrize(
    "pick", [lambda x: x[:40], lambda x: x[:40].T, lambda x: x[20:60], lambda x: x[39::-1]]
)
def test_an_output_that_overlaps_an_input(pick):
    memory = np.round(8 * random((60, 40)))
    a, c = memory[:40], pick(memory)
    expected = a @ a + c
    hybla.gemm(1, a, a, 1, c)
    assert np.array_equal(c, expected)


def test_disjoint_blocks_of_one_array():
    memory = random((20, 60))
    before = memory.copy()
    a, b, c = np.hsplit(memory, 3)
    hybla.gemm(1, a, b, 0, c)
    assert_product(c, a, b)
    assert np.array_equal(memory[:, :40], before[:, :40])


@pytest.mark.parametrize(
    ("c", "error", "message"),
    [
        (as_strided(np.zeros(4), (2, 2), (0, 8)), ValueError, "overlap"),
        (as_strided(np.zeros(4), (2, 2), (8, 8)), ValueError, "overlap"),
        (read_only(np.zeros((2, 2))), ValueError, "read-only"),
        (np.zeros((2, 3)), ValueError, "shape"),
        (np.zeros((2, 2), int), TypeError, "cannot hold"),
        (np.ma.zeros((2, 2)), TypeError, "mask"),
        ([[0.0, 0.0], [0.0, 0.0]], TypeError, "must be an array"),
    ],
)
def test_bad_outputs_are_left_alone(c, error, message):
    with pytest.raises(error, match=message):
        hybla.gemm(1, np.eye(2), np.eye(2), 0, c)
    assert not np.any(c)


@pytest.mark.parametrize(("alpha", "a"), [(1j, [[1]]), (1, [[1j]]), ("1", [[1]]), ([1], [[1]])])
def test_what_a_real_output_cannot_take(alpha, a):
    with pytest.raises(TypeError):
        hybla.gemm(alpha, a, [[1]], 0, np.zeros((1, 1)))


@pytest.mark.parametrize("output", [np.float32, np.complex128])
def test_an_output_of_another_dtype(output):
    c = np.ones((1, 1), output)
    hybla.gemm(1, [[2.0]], [[3.0]], 1, c)
    assert c[0, 0] == 7
