"""`lobpcg` against the full decomposition."""

import pytest

import glassgrad as gg


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("kind", ["dense", "sparse", "general", "batch", "tracked"])
def test_eigenpairs(kind, largest):
    gg.manual_seed(0)
    root = gg.randn((2, 20, 20) if kind == "batch" else (20, 20), dtype=gg.float64)
    matrix = (root @ root.mT + gg.eye(20)).requires_grad_(kind == "tracked")
    weights = gg.linspace(1, 2 if kind == "general" else 1, 20, dtype=gg.float64)
    metric = weights.diag() if kind == "general" else None

    given = matrix.to_sparse() if kind == "sparse" else matrix
    values, vectors = gg.lobpcg(given, 2, metric, largest=largest, tol=1e-10)

    spectrum = gg.linalg.eigvalsh(matrix / weights.outer(weights).sqrt())
    gg.testing.assert_close(values, (spectrum.flip(-1) if largest else spectrum)[..., :2])
    gg.testing.assert_close(matrix @ vectors, weights[:, None] * vectors * values.unsqueeze(-2))
    if kind == "tracked":
        gg.testing.assert_close(gg.autograd.grad(values.sum(), matrix)[0], vectors @ vectors.T)
