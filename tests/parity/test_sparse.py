import io

import numpy as np
import pytest
import torch
from support.sparse_cases import LAYOUTS, VALUES, matrix, operands, run

import glassgrad as gg

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CSR|CSC|invariant)")


def same(ours, theirs):
    assert str(ours.layout) == str(theirs.layout) and str(ours.dtype) == str(theirs.dtype)
    found, wanted = (x.detach().to_dense().numpy() for x in (ours, theirs))
    np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-12, strict=True)


COO = """torch.sparse.mm(s, d.t()); torch.spmm(s, d.t()); d @ s.t(); torch.sparse.mm(s, s.t());
    torch.sparse.addmm(d[:, :3], s, d.t(), beta=2, alpha=3); torch.sparse.sum(s, 1);
    torch.sparse.sum(s); torch.sparse.softmax(s, 1); torch.sparse.log_softmax(s, 0); s * d; s * s;
    s + s; d + s; s.relu(); s ** 2; s.coalesce().values(); d.sparse_mask(s.coalesce().detach())"""
CSR = """s @ d.t(); torch.sparse.mm(s, d.t(), 'mean'); torch.sparse.mm(s, d.t(), 'amax');
    torch.sparse.mm(s, d.t(), 'amin'); torch.sparse.sampled_addmm(s, d[:, :3], d, beta=2); s.t();
    s.values()"""


@pytest.mark.parametrize(
    ("layout", "case"),
    [("sparse_coo", case.strip()) for case in COO.split(";")]
    + [("sparse_csr", case.strip()) for case in CSR.split(";")],
)
def test_results_and_gradients(layout, case):
    def results(library):
        values, dense = inputs = operands(library)
        result = run(library, case, matrix(library, values, layout), dense)
        loss = (result.to_dense() + 0.3).sin().sum()
        grads = library.autograd.grad(loss, inputs, materialize_grads=True)
        return result, *(grad.to_dense() for grad in grads)

    for pair in zip(results(gg), results(torch), strict=True):
        same(*pair)


def examples(library):
    for layout in LAYOUTS:
        s = matrix(library, library.tensor(VALUES), layout)
        yield from (s, s.double().requires_grad_(), library.zeros_like(s))
        yield library.arange(2000).view(40, 50).to_sparse(layout=getattr(library, layout))
    yield library.nn.Parameter(matrix(library, library.tensor(VALUES)))
    yield library.eye(3, dtype=library.bool).to_sparse(1)
    yield library.sparse_csr_tensor(library.tensor([0, 1]).int(), library.tensor([2]).int(), [1j])


def test_printing():
    assert list(map(repr, examples(gg))) == list(map(repr, examples(torch)))


@pytest.mark.parametrize(("writer", "reader"), [(gg, torch), (torch, gg)])
def test_each_library_loads_what_the_other_saved(writer, reader):
    def loaded(source):
        file = io.BytesIO()
        source.save(list(examples(source)), file)
        return list(map(repr, reader.load(io.BytesIO(file.getvalue()), weights_only=True)))

    assert loaded(writer) == loaded(reader)


@pytest.mark.parametrize("kind", ["Embedding", "EmbeddingBag"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        ("SGD", {"momentum": 0.9, "nesterov": True, "maximize": True}),
        ("SGD", {"momentum": 0.5, "dampening": 0.1}),
        ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.2}),
        ("SparseAdam", {}),
        ("SparseAdam", {"maximize": True, "betas": (0.5, 0.7)}),
    ],
)
def test_training_resumes_from_the_other_librarys_checkpoint(kind, name, options):
    def train(library, state=None):
        library.manual_seed(state is None)
        words = getattr(library.nn, kind)(9, 2, padding_idx=0, sparse=True, dtype=library.float64)
        optimizer = getattr(library.optim, name)(words.parameters(), lr=0.1, **options)
        if state is not None:
            for part, saved in zip((words, optimizer), library.load(io.BytesIO(state))):
                part.load_state_dict(saved)
        for _ in range(3):
            optimizer.zero_grad()
            words(library.randint(9, (2, 3))).sin().sum().backward()
            optimizer.step()
        library.save([words.state_dict(), optimizer.state_dict()], file := io.BytesIO())
        return words.weight, file.getvalue()

    (ours, our_state), (theirs, their_state) = train(gg), train(torch)

    same(ours, theirs)
    same(train(gg, their_state)[0], train(torch, our_state)[0])
