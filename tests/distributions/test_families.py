import copy
import importlib
import math
import pickle

import pytest
from support.distribution_cases import FAMILIES, parameters

import glassgrad as gg
from glassgrad import distributions as d

COUNT = 3000


def build(name, seed=0):
    gg.manual_seed(0)
    return FAMILIES[name](d, *parameters(gg, seed))


def assert_mean_of(draws, expected):
    error = (draws.mean(0) - expected).abs()
    assert (error <= 4.5 * draws.std(0) / math.sqrt(len(draws)) + 1e-9).all()


def defined(ask):
    try:
        value = ask().detach()
    except NotImplementedError:
        return None
    return value if value.isfinite().all() else None


@pytest.mark.parametrize("name", FAMILIES)
def test_samples_agree_with_the_closed_forms(name):
    family, other = build(name), build(name, seed=1)
    x = family.sample((COUNT,))
    log_prob = family.log_prob(x).detach()

    assert x.shape == (COUNT, *family.batch_shape, *family.event_shape)
    assert log_prob.shape == (COUNT, *family.batch_shape)
    assert not x.requires_grad
    if (mean := defined(lambda: family.mean)) is not None:
        assert_mean_of(x, mean)
        assert_mean_of((x - mean) ** 2, family.variance)
    if (entropy := defined(family.entropy)) is not None:
        assert_mean_of(-log_prob, entropy)
    if (quantiles := defined(lambda: family.cdf(x))) is not None:
        assert_mean_of(quantiles, 0.5)
    if (divergence := defined(lambda: d.kl_divergence(family, other))) is not None:
        assert_mean_of(log_prob - other.log_prob(x), divergence)


@pytest.mark.parametrize("name", FAMILIES)
def test_expanded_and_copied_distributions_keep_their_density(name):
    with gg.no_grad():
        family = FAMILIES[name](d, *(x.detach() for x in parameters(gg)))
    wide, x = family.expand((4, *family.batch_shape)), family.sample()

    assert type(wide) is type(family)
    assert wide.sample().shape == (4, *x.shape)
    assert wide.log_prob(x).shape == wide.batch_shape
    for same in (wide, copy.deepcopy(family), pickle.loads(pickle.dumps(family))):
        assert gg.allclose(same.log_prob(x), family.log_prob(x))


@pytest.mark.parametrize("name", ["Beta", "Dirichlet", "Gamma", "Normal", "StudentT"])
def test_the_gradient_of_rsample_is_that_of_the_mean_on_average(name):
    gg.manual_seed(0)
    a, p = (x.detach().expand(COUNT, 2, 3).clone().requires_grad_() for x in parameters(gg))
    family, weights = FAMILIES[name](d, a, p), gg.tensor([1.0, -2.0, 4.0])

    (estimates,) = gg.autograd.grad((family.rsample() * weights).sum(), a, retain_graph=True)
    (exact,) = gg.autograd.grad((family.mean * weights + 0 * a).sum(), a)

    assert_mean_of(estimates, exact[0])


@pytest.mark.parametrize("family", [lambda a: d.Gamma(a, 3.0), lambda a: d.Beta(a, a)])
def test_extreme_concentrations_give_finite_densities_and_gradients(family):
    gg.manual_seed(0)
    alpha = gg.tensor([1e-4, 1e-2, 1e5], requires_grad=True)
    x = family(alpha).rsample((50,))
    x.sum().backward()

    assert family(alpha).log_prob(x).isfinite().all()
    assert alpha.grad.isfinite().all()


@pytest.mark.parametrize("name", ["Gumbel", "InverseGamma", "Kumaraswamy", "LogNormal", "Weibull"])
def test_the_density_peaks_at_the_mode(name):
    family = build(name)

    assert (family.log_prob(family.sample((200,))) <= family.log_prob(family.mode)).all()


def test_masked_classes_are_never_drawn_and_add_no_entropy():
    logits = gg.tensor([0.0, -math.inf, 0.0], requires_grad=True)
    choice = d.Categorical(logits=logits)
    divergence = d.kl_divergence(choice, d.Categorical(logits=gg.zeros(3)))
    (choice.entropy() + divergence).backward()

    assert (choice.sample((100,)) != 1).all()
    assert choice.entropy().item() == pytest.approx(math.log(2))
    assert divergence.item() == pytest.approx(math.log(1.5))
    assert logits.grad.isfinite().all()


def test_a_derived_parameter_first_read_under_no_grad_stays_in_the_graph():
    choice = d.Categorical(logits=gg.zeros(3, requires_grad=True))
    with gg.no_grad():
        choice.sample()

    assert choice.probs.requires_grad


def test_unbatched_mixture_weights_serve_a_batch_of_components():
    means = gg.tensor([[0.0, 10.0], [20.0, 30.0]])
    mixture = d.MixtureSameFamily(d.Categorical(gg.tensor([0.0, 1.0])), d.Normal(means, 1e-3))

    assert mixture.sample((3,)).round().tolist() == [[10, 30]] * 3


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: d.Normal(0, -1), r"Expected parameter scale .* GreaterThan\(lower_bound=0.0\)"),
        (lambda: d.Normal(math.nan, 1), r"Expected parameter loc .* Real\(\)"),
        (lambda: d.Normal("0", 1), "must all be instances of Number"),
        (lambda: d.Uniform(1, 0), "Expected parameter low"),
        (lambda: d.Geometric(0.0), "to be positive"),
        (lambda: d.Bernoulli(), "Either `probs` or `logits`"),
        (lambda: d.Categorical(gg.tensor([-1.0, 3.0])), r"Simplex\(\)"),
        (lambda: d.MultivariateNormal(gg.zeros(2), gg.ones(2, 2)), r"PositiveDefinite\(\)"),
        (lambda: d.MultivariateNormal(gg.zeros(2), gg.eye(3)), "does not suit loc"),
        (lambda: d.Independent(d.Normal(0, 1), 1), "reinterpreted_batch_ndims"),
        (lambda: d.Poisson(1).log_prob(gg.tensor(0.5)), "to be within the support"),
        (lambda: d.Normal(0, 1).log_prob(0.5), "must be a Tensor"),
        (lambda: d.Normal(gg.zeros(3), 1).log_prob(gg.zeros(2)), "not broadcastable"),
        (lambda: d.Dirichlet(gg.ones(3)).log_prob(gg.ones(2)), "must match event_shape"),
    ],
)
def test_invalid_arguments_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_validation_can_be_turned_off():
    assert d.Normal(0, -1, validate_args=False).log_prob(gg.zeros(())).isnan()


def test_families_have_their_own_modules():
    assert importlib.import_module("glassgrad.distributions.normal").Normal is d.Normal
    assert d.kl.kl_divergence is d.kl_divergence


def test_the_most_specific_kl_rule_wins():
    class Special(d.Normal):
        pass

    d.register_kl(Special, d.Normal)(lambda p, q: gg.tensor(7.0))

    assert d.kl_divergence(Special(0, 1), Special(0, 1)) == 7
    assert d.kl_divergence(d.Normal(0, 1), Special(0, 1)) == 0
    with pytest.raises(NotImplementedError, match="p type Cauchy and q type Normal"):
        d.kl_divergence(d.Cauchy(0, 1), d.Normal(0, 1))


def test_an_exponential_family_gets_entropy_and_kl_from_its_log_normalizer():
    class Waiting(d.ExponentialFamily):
        _mean_carrier_measure = 0

        def __init__(self, rate):
            self.rate = rate
            super().__init__(rate.shape)

        @property
        def _natural_params(self):
            return (-self.rate,)

        def _log_normalizer(self, theta):
            return -(-theta).log()

    a, b = parameters(gg)
    derived = Waiting(a).entropy() + d.kl_divergence(Waiting(a), Waiting(b))
    closed = d.Exponential(a).entropy() + d.kl_divergence(d.Exponential(a), d.Exponential(b))

    assert gg.allclose(derived, closed)
    assert gg.allclose(*(gg.autograd.grad(x.sum(), a)[0] for x in (derived, closed)))
