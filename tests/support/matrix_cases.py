"""Smooth functions of a real or complex batch of matrices, for glassgrad and PyTorch alike.

Each takes the library and a tensor of the shape (2, 4, 4). Factors that are unique only up to
phase are reduced to something unique.
"""

import numpy as np


def matrices(is_complex):
    rng = np.random.default_rng(0)
    real, imag = rng.uniform(-1, 1, (2, 2, 4, 4))
    return real + np.diag([2.0, 4, -3, 6]) + (1j * imag if is_complex else 0)


def _gram(a):
    return a @ a.mH


def _svd(lib, a):
    u, s, vh = lib.linalg.svd(a, full_matrices=False)
    return (u * s[..., None, :] ** 2) @ vh + u[..., :1] @ vh[..., :1, :]


def _eigh(lib, a):
    values, vectors = lib.linalg.eigh(a + a.mH)
    return (vectors * values[..., None, :].sin()) @ vectors.mH


def _eig(lib, a):
    values, vectors = lib.linalg.eig(a)
    return (vectors * values[..., None, :].sin()) @ vectors.mH


def _joined(lib, *parts):
    return lib.cat([part.flatten() for part in parts])


def _lu_solves(lib, a):
    factors, b = lib.linalg.lu_factor(a.flip(-2)), a[0] ** 2
    both = [(left, adjoint) for left in (True, False) for adjoint in (True, False)]
    return lib.stack([lib.linalg.lu_solve(*factors, b, left=x, adjoint=y) for x, y in both])


CASES = {
    "cholesky": lambda lib, a: lib.linalg.cholesky(_gram(a)),
    "cholesky upper": lambda lib, a: lib.linalg.cholesky(_gram(a), upper=True),
    "cholesky_inverse": lambda lib, a: lib.cholesky_inverse(lib.linalg.cholesky(_gram(a)).mH, True),
    "cholesky_solve": lambda lib, a: lib.cholesky_solve(a[0, :, :2], a.tril()),
    "cond": lambda lib, a: lib.linalg.cond(a),
    "det": lambda lib, a: lib.linalg.det(a / 3),
    "eig": _eig,
    "eigh": _eigh,
    "eigvals": lambda lib, a: lib.linalg.eigvals(a).sin().sum(-1),
    "eigvalsh": lambda lib, a: lib.linalg.eigvalsh(a + a.mH, "U"),
    "householder_product": lambda lib, a: lib.linalg.householder_product(a[..., :3], a[:, 0, 2:]),
    "inv": lambda lib, a: lib.linalg.inv(a),
    "logdet": lambda lib, a: lib.logdet(a @ a),
    "lstsq": lambda lib, a: lib.linalg.lstsq(a[..., :2], a[..., 2:], driver="gelsd").solution,
    "lu tall": lambda lib, a: _joined(lib, *lib.linalg.lu(a[..., 2:])),
    "lu wide": lambda lib, a: _joined(lib, *lib.linalg.lu(a[..., :3, :].flip(-2))),
    "lu_solve": _lu_solves,
    "matrix_exp": lambda lib, a: lib.linalg.matrix_exp(a / 4),
    "matrix_norm": lambda lib, a: lib.linalg.matrix_norm(a, "nuc", (2, 0), keepdim=True),
    "matrix_power": lambda lib, a: lib.linalg.matrix_power(a / 3, -5),
    "ormqr": lambda lib, a: lib.ormqr(a[..., :2], a[:, 0, 2:], a, False, True),
    "pinv": lambda lib, a: lib.linalg.pinv(a[..., :3, :]),
    "qr tall": lambda lib, a: _joined(lib, *lib.linalg.qr(a[..., :3])),
    "qr wide": lambda lib, a: _joined(lib, *lib.linalg.qr(a[..., :2, :])),
    "slogdet": lambda lib, a: sum(lib.linalg.slogdet(a)),
    "solve": lambda lib, a: lib.linalg.solve(a, a[0, :3] ** 2, left=False),
    "solve vector": lambda lib, a: lib.linalg.solve(a, a[..., 0] ** 2),
    "solve_triangular": lambda lib, a: lib.linalg.solve_triangular(a, a[0], upper=True, left=False),
    "svd tall": lambda lib, a: _svd(lib, a[..., :3]),
    "svd wide": lambda lib, a: _svd(lib, a[..., :2, :]),
    "einsum": lambda lib, a: lib.einsum("bii,bjk,kl->lbj", a, a.conj(), a[0]),
    "fftn": lambda lib, a: lib.fft.fftn(a, s=(3, 5), norm="ortho"),
    "ifft": lambda lib, a: lib.fft.ifft(a, dim=1),
    "irfft2": lambda lib, a: lib.fft.irfft2(a, s=(4, 5)),
    "hfft": lambda lib, a: lib.fft.hfft(a, dim=1, norm="forward"),
    "ihfft2": lambda lib, a: lib.fft.ihfft2(a.real, dim=(2, 1)),
    "stft": lambda lib, a: lib.stft(a.flatten(1), 6, 2, 4, a[0, 0], return_complex=True),
    "istft": lambda lib, a: lib.istft(a + 0j, 6, 2, window=a.real.flatten()[:6].cos() + 2),
}
