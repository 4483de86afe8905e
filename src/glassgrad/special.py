"""Special functions, element by element."""

from __future__ import annotations

import math
from collections.abc import Callable

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.sites import quote, user_site
from glassgrad._dispatch.exports import with_out
from glassgrad._graph.tangents import has_tangent
from glassgrad._table.generated import special_functions

__all__ = [
    "airy_ai",
    "bessel_j0",
    "bessel_j1",
    "bessel_y0",
    "bessel_y1",
    "chebyshev_polynomial_t",
    "chebyshev_polynomial_u",
    "chebyshev_polynomial_v",
    "chebyshev_polynomial_w",
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "exp2",
    "expit",
    "expm1",
    "gammainc",
    "gammaincc",
    "gammaln",
    "hermite_polynomial_h",
    "hermite_polynomial_he",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "laguerre_polynomial_l",
    "legendre_polynomial_p",
    "log1p",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "modified_bessel_i0",
    "modified_bessel_i1",
    "modified_bessel_k0",
    "modified_bessel_k1",
    "multigammaln",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "round",
    "scaled_modified_bessel_k0",
    "scaled_modified_bessel_k1",
    "shifted_chebyshev_polynomial_t",
    "shifted_chebyshev_polynomial_u",
    "shifted_chebyshev_polynomial_v",
    "shifted_chebyshev_polynomial_w",
    "sinc",
    "softmax",
    "spherical_bessel_j0",
    "xlog1py",
    "xlogy",
    "zeta",
]

digamma = gg.digamma
psi = gg.digamma
erf = gg.erf
erfc = gg.erfc
erfinv = gg.erfinv
exp2 = gg.exp2
expit = gg.sigmoid
expm1 = gg.expm1
gammainc = gg.igamma
gammaincc = gg.igammac
gammaln = gg.lgamma
i0 = gg.i0
log1p = gg.log1p
log_softmax = gg.log_softmax
logit = gg.logit
logsumexp = gg.logsumexp
multigammaln = gg.mvlgamma
polygamma = gg.polygamma
round = gg.round
sinc = gg.sinc
softmax = gg.softmax
xlogy = gg.xlogy

entr = with_out(special_functions.entr)
erfcx = with_out(special_functions.erfcx)
i0e = with_out(special_functions.i0e)
i1 = with_out(special_functions.i1)
i1e = with_out(special_functions.i1e)
log_ndtr = with_out(special_functions.log_ndtr)
ndtri = with_out(special_functions.ndtri)
xlog1py = with_out(special_functions.xlog1py)
zeta = with_out(special_functions.zeta)


@with_out
def ndtr(input: Tensor) -> Tensor:
    """Return the standard normal distribution function."""
    return gg.erfc(input * -math.sqrt(0.5)) * 0.5


def _warn_if_tracked(name: str, x: Tensor | float) -> None:
    if isinstance(x, Tensor) and ((x.requires_grad and gg.is_grad_enabled()) or has_tangent(x)):
        warn_at_user(
            f"special.{name} has no derivative, so its input gets no gradient from this call.\n"
            f"  at {quote(user_site())}\n"
            "To train through it, write it with other ops or as a custom Function. If the result "
            "is meant as a constant, pass the input's detach().",
            GradientWarning,
        )


@with_out
def spherical_bessel_j0(x: Tensor) -> Tensor:
    """Return sin(x) / x. Has no gradient."""
    _warn_if_tracked("spherical_bessel_j0", x)
    x = x.detach()
    return (x.sin() / x).masked_fill(x.isinf(), 0).masked_fill(x == 0, 1)


def _publish(function: Callable[..., Tensor], name: str, meaning: str) -> Callable[..., Tensor]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Return {meaning}. Has no gradient."
    return with_out(function)


def _tabulated(name: str, scipy_name: str, meaning: str) -> Callable[..., Tensor]:
    def evaluate(input: Tensor) -> Tensor:
        _warn_if_tracked(name, input)
        return special_functions.tabulated(input, scipy_name)

    return _publish(evaluate, name, meaning)


def _polynomial(name: str, family: str, meaning: str) -> Callable[..., Tensor]:
    def evaluate(x: Tensor | float, n: Tensor | float) -> Tensor:
        _warn_if_tracked(name, x)
        return special_functions.orthogonal_polynomial(x, n, family, name.startswith("shifted"))

    return _publish(evaluate, name, f"{meaning}, of degree `n`")


airy_ai = _tabulated("airy_ai", "airy", "the Airy function Ai(x)")
bessel_j0 = _tabulated("bessel_j0", "j0", "the Bessel function J₀(x)")
bessel_j1 = _tabulated("bessel_j1", "j1", "the Bessel function J₁(x)")
bessel_y0 = _tabulated("bessel_y0", "y0", "the Bessel function Y₀(x)")
bessel_y1 = _tabulated("bessel_y1", "y1", "the Bessel function Y₁(x)")
modified_bessel_i0 = _tabulated("modified_bessel_i0", "i0", "the modified Bessel function I₀(x)")
modified_bessel_i1 = _tabulated("modified_bessel_i1", "i1", "the modified Bessel function I₁(x)")
modified_bessel_k0 = _tabulated("modified_bessel_k0", "k0", "the modified Bessel function K₀(x)")
modified_bessel_k1 = _tabulated("modified_bessel_k1", "k1", "the modified Bessel function K₁(x)")
scaled_modified_bessel_k0 = _tabulated("scaled_modified_bessel_k0", "k0e", "exp(x) · K₀(x)")
scaled_modified_bessel_k1 = _tabulated("scaled_modified_bessel_k1", "k1e", "exp(x) · K₁(x)")

chebyshev_polynomial_t = _polynomial(
    "chebyshev_polynomial_t", "chebyt", "Chebyshev's polynomial of the first kind"
)
chebyshev_polynomial_u = _polynomial(
    "chebyshev_polynomial_u", "chebyu", "Chebyshev's polynomial of the second kind"
)
chebyshev_polynomial_v = _polynomial(
    "chebyshev_polynomial_v", "chebyv", "Chebyshev's polynomial of the third kind"
)
chebyshev_polynomial_w = _polynomial(
    "chebyshev_polynomial_w", "chebyw", "Chebyshev's polynomial of the fourth kind"
)
shifted_chebyshev_polynomial_t = _polynomial(
    "shifted_chebyshev_polynomial_t", "chebyt", "Chebyshev's polynomial of the first kind at 2x - 1"
)
shifted_chebyshev_polynomial_u = _polynomial(
    "shifted_chebyshev_polynomial_u",
    "chebyu",
    "Chebyshev's polynomial of the second kind at 2x - 1",
)
shifted_chebyshev_polynomial_v = _polynomial(
    "shifted_chebyshev_polynomial_v", "chebyv", "Chebyshev's polynomial of the third kind at 2x - 1"
)
shifted_chebyshev_polynomial_w = _polynomial(
    "shifted_chebyshev_polynomial_w",
    "chebyw",
    "Chebyshev's polynomial of the fourth kind at 2x - 1",
)
hermite_polynomial_h = _polynomial(
    "hermite_polynomial_h", "hermite", "the physicists' Hermite polynomial"
)
hermite_polynomial_he = _polynomial(
    "hermite_polynomial_he", "hermitenorm", "the probabilists' Hermite polynomial"
)
laguerre_polynomial_l = _polynomial("laguerre_polynomial_l", "laguerre", "Laguerre's polynomial")
legendre_polynomial_p = _polynomial("legendre_polynomial_p", "legendre", "Legendre's polynomial")
