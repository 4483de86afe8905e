import subprocess
import sys
import tracemalloc

import pytest
from support.sparse_cases import CASES, INDICES, LAYOUTS, VALUES, matrix, operands, run

import glassgrad as gg
from glassgrad.testing import assert_close


def as_dense(values):
    return values.new_zeros(3, 4).index_put(tuple(gg.tensor(INDICES)), values, accumulate=True)


def derivatives(result, inputs):
    loss = (result.to_dense() + 0.3).sin().sum()
    first = gg.autograd.grad(loss, inputs, retain_graph=True, materialize_grads=True)
    with_graph = gg.autograd.grad(loss, inputs, create_graph=True, materialize_grads=True)
    squares = sum(grad.square().sum() for grad in with_graph)
    return result.to_dense(), first, gg.autograd.grad(squares, inputs, materialize_grads=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("case", CASES)
def test_values_and_two_derivatives_are_those_of_the_dense_matrix(case, layout):
    values, dense = inputs = operands(gg)
    on_dense = case.replace("abs(s) ** 1.5", "(abs(s) + (s == 0)) ** 1.5 * (s != 0)")

    found = derivatives(run(gg, case, matrix(gg, values, layout), dense), inputs)

    assert_close(found, derivatives(run(gg, on_dense, as_dense(values), dense), inputs))


@pytest.mark.parametrize("case", ["s @ d.t()", "s * d + s.sin()", "s.sum(0)"])
def test_forward_mode_follows_the_values(case):
    inputs = tuple(x.detach() for x in operands(gg))

    def tangent(build):
        return gg.func.jvp(lambda v, d: run(gg, case, build(v), d).to_dense(), inputs, inputs)

    assert_close(tangent(lambda values: matrix(gg, values)), tangent(as_dense))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sparse_leaf_gets_a_gradient_with_its_own_entries(layout):
    s = gg.nn.Parameter(matrix(gg, gg.tensor(VALUES), layout))
    present = s.detach().to_dense() != 0

    for _ in range(2):
        (s @ gg.ones(4, 2)).sum().backward()
    gg.optim.SGD([s], lr=0.25).step()

    assert s.grad.layout is s.layout
    assert_close(s.grad.to_dense(), 4.0 * present)
    assert_close(s.to_dense(), as_dense(gg.tensor(VALUES)) - 1.0 * present)


@pytest.mark.parametrize("case", ["s @ d.t()", "(2 * s.t()).to_sparse_csr() @ d", "(s * d).sum()"])
def test_the_zeros_of_a_dense_tensor_keep_their_gradient_through_to_sparse(case):
    values, dense = operands(gg)
    x = as_dense(values).detach().requires_grad_()

    found = gg.autograd.grad(run(gg, case, x.to_sparse(), dense).sum(), x)

    assert_close(found, gg.autograd.grad(run(gg, case, x, dense).to_dense().sum(), x))


@pytest.mark.parametrize("dtype", [gg.float32, gg.float64, gg.complex128])
@pytest.mark.parametrize("width", [7, 16, 61, 150])
def test_large_products_on_several_threads(width, dtype):
    gg.manual_seed(width)
    # Row 20 is long enough to span the shares of several threads.
    rows = gg.cat([gg.randint(5, 60, (4000,)), gg.full((5000,), 20)])
    indices = gg.stack([rows, gg.randint(50, (9000,))])
    values = (gg.randn(9000, dtype=dtype) / 30).requires_grad_()
    x, seed = gg.randn(50, width, dtype=dtype, requires_grad=True), gg.randn(70, width, dtype=dtype)
    threads = gg.get_num_threads()

    def results(s):
        return s @ x, gg.autograd.grad(s @ x, (values, x), seed)

    gg.set_num_threads(5)
    try:
        found = results(gg.sparse_coo_tensor(indices, values, (70, 50)))
    finally:
        gg.set_num_threads(threads)

    dense = values.new_zeros(70, 50).index_put(tuple(indices), values, accumulate=True)
    assert_close(found, results(dense), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_million_rows_with_three_entries_cost_only_the_dense_tensors(layout):
    def product(n):
        s = gg.sparse_coo_tensor([[0, 5, n - 1], [n - 1, 7, 0]], [1.0, 2, 3], (n, n))
        s = s.to_sparse(layout=getattr(gg, layout)).requires_grad_()
        x = gg.ones(n, 1, requires_grad=True)
        (s @ x).sum().backward()
        return s.grad._nnz(), x.grad.sum().item()

    product(1_000_000)
    tracemalloc.start()
    try:
        found, peak = product(1_000_000), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert found == (3, 6)
    assert peak < 14e6  # The operand, the result and the gradient take 4 MB each.


@pytest.mark.parametrize(
    "case",
    """s.exp(); s + 1; d / s; s ** 0; s.view(-1); s.numpy(); s.tolist(); s.cummax(0); s[:1];
    torch.where(d > 0, s, d); d.mul_(s); d.copy_(s); s.clamp(1, 2); torch.cat([s, d]);
    s.stride(); s + d[0]; torch.mm(s, d.t(), out=d); torch.linalg.svd(s)""".split(";"),
)
def test_other_ops_name_to_dense(case):
    with pytest.raises(RuntimeError, match=r"to_dense\(\)"):
        run(gg, case.strip(), matrix(gg, gg.tensor(VALUES)), gg.ones(3, 4))


@pytest.mark.parametrize(
    ("build", "phrase"),
    [
        (lambda: gg.sparse_coo_tensor([[3]], [1.0], (3,)), "size is 3 but found index 3"),
        (lambda: gg.sparse_coo_tensor([[-1]], [1.0], (3,)), "negative index"),
        (lambda: gg.sparse_coo_tensor([[0, 1]], [1.0]), "same nnz"),
        (lambda: gg.sparse_coo_tensor([[0]], [1.0], (2, 2)), "number of dimensions"),
        (lambda: gg.sparse_csr_tensor([0, 2], [0], [1.0]), "end at nnz"),
        (lambda: gg.sparse_csr_tensor([0, 1], [2], [1.0], (1, 2)), "found index 2"),
        (lambda: gg.sparse_csr_tensor([0, 1], [0], [1.0], (2, 2)), "3 compressed indices"),
        (lambda: matrix(gg, gg.tensor(VALUES)).values(), "call .coalesce"),
        (lambda: gg.eye(2).to_sparse() @ gg.ones(3, 1), "cannot be multiplied"),
    ],
)
def test_parts_that_do_not_fit_are_refused(build, phrase):
    with pytest.raises(RuntimeError, match=phrase):
        build()


def test_a_tensor_with_no_entries():
    s, x = gg.sparse_coo_tensor(size=(2, 3), requires_grad=True), gg.ones(3, 1, requires_grad=True)

    ((s + s * s).to_sparse_csr() @ x + s.norm() + (s @ s.t()).sum()).sum().backward()

    assert (s.grad._nnz(), x.grad.tolist()) == (0, [[0.0]] * 3)


def test_later_writes_to_the_parts_give_no_wrong_gradient():
    indices, leaf = gg.tensor([[0, 1]]), gg.tensor([1.0, 2.0], requires_grad=True)
    values = leaf * 1
    s = gg.sparse_coo_tensor(indices, values, (2,)).coalesce()

    indices.fill_(99)
    values.mul_(10)
    with pytest.raises(RuntimeError, match="view"):
        s.values().mul_(2)

    assert gg.autograd.grad(s.to_dense().square().sum(), leaf)[0].tolist() == [2, 4]


def test_a_step_between_forward_and_backward_is_noticed():
    s, x = gg.eye(2).to_sparse(), gg.ones(2, 1, requires_grad=True)
    loss = (s @ x).sum()

    s.mul_(2)

    assert gg.autograd.grad(loss, x)[0].tolist() == [[1], [1]]
    loss = (s @ x).sum()
    with gg.no_grad():
        s.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_an_adjacency_that_was_first_used_in_inference_mode_trains():
    s, x = gg.eye(2).to_sparse(), gg.ones(2, 1, requires_grad=True)
    with gg.inference_mode():
        s @ x

    assert gg.autograd.grad((s @ x).sum(), x)[0].tolist() == [[1], [1]]


def test_functions_checkpoints_and_anomaly_mode_take_sparse_tensors():
    class Product(gg.autograd.Function):
        @staticmethod
        def forward(ctx, s, x):
            ctx.save_for_backward(s, x)
            return s @ x

        @staticmethod
        def backward(ctx, grad):
            s, x = ctx.saved_tensors
            return (grad @ x.t()).sparse_mask(s), s.t() @ grad

    values, dense = inputs = operands(gg)
    wanted = derivatives(as_dense(values) @ dense.t(), inputs)

    def checkpointed(*args):
        return gg.utils.checkpoint.checkpoint(gg.mm, *args, use_reentrant=False)

    for product in (Product.apply, checkpointed):
        assert_close(derivatives(product(matrix(gg, values), dense.t()), inputs), wanted)
        with gg.autograd.set_detect_anomaly(True):
            assert_close(derivatives(product(matrix(gg, values), dense.t()), inputs), wanted)


def test_assert_close_compares_the_entries_of_either():
    s = gg.eye(2).to_sparse()

    assert_close(s, s + 0 * gg.ones(2, 2).to_sparse())
    with pytest.raises(AssertionError, match="not close"):
        assert_close(s, gg.ones(2, 2).to_sparse())
    with pytest.raises(AssertionError, match="layout"):
        assert_close(s, gg.eye(2))


def test_a_dense_program_loads_nothing_and_names_imported_early_still_work():
    program = (
        "import sys; from glassgrad import mm, eye, nn, optim; code = mm.__code__\n"
        "mm(eye(2, requires_grad=True), eye(2)).sum().backward()\n"
        "assert not {'glassgrad.sparse', 'glassgrad._table.sparse', 'scipy'} & set(sys.modules)\n"
        "assert mm.__code__ is code\n"
        "assert mm(eye(2).to_sparse(), eye(2)).tolist() == eye(2).tolist()"
    )

    subprocess.run([sys.executable, "-c", program], check=True)
