import pytest

import glassgrad as gg
from glassgrad import func, nn
from glassgrad.testing import assert_close

X = gg.tensor(0.5, dtype=gg.float64)
DERIVATIVES = [func.grad, func.jacrev, func.jacfwd]


@pytest.mark.parametrize("third", DERIVATIVES)
@pytest.mark.parametrize("second", DERIVATIVES)
@pytest.mark.parametrize("first", DERIVATIVES)
def test_any_three_derivatives_compose(first, second, third):
    result = third(
        second(first(lambda x: gg.addmm(x.view(1, 1), x.exp().view(1, 1), x.view(1, 1)).sum()))
    )(X)
    assert_close(result, (X + 3) * X.exp())
    assert not result.requires_grad


@pytest.mark.parametrize("inner", DERIVATIVES)
@pytest.mark.parametrize("outer", DERIVATIVES)
def test_nested_derivatives_do_not_confuse_their_variables(inner, outer):
    assert outer(lambda x: x * inner(lambda y: x + y)(x))(X).item() == 1


def test_gradient_keeps_a_history_only_for_what_lies_outside():
    scale = gg.tensor(3.0, requires_grad=True)
    slope = func.grad(lambda x: scale * x * x)
    slope(X).backward()
    assert scale.grad.item() == 1
    with gg.no_grad():
        assert slope(X).item() == 3 and not slope(X).requires_grad
    with gg.inference_mode():
        assert func.grad(gg.square)(X * 2).item() == 2


def test_per_sample_gradients_add_up_to_the_batchs():
    gg.manual_seed(0)
    model, batch = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1)), gg.randn(5, 3)
    params = {name: value.detach() for name, value in model.named_parameters()}
    one = func.grad(lambda params, x: func.functional_call(model, params, x).square().sum())
    each = gg.vmap(one, in_dims=(None, 0))(params, batch)
    model(batch).square().sum().backward()
    assert_close(
        {k: v.sum(0) for k, v in each.items()}, {k: v.grad for k, v in model.named_parameters()}
    )


def test_stacked_models_run_as_an_ensemble():
    models, x = [nn.Linear(2, 1) for _ in range(3)], gg.ones(2)
    params, buffers = func.stack_module_state(models)
    together = func.vmap(lambda *state: func.functional_call(models[0], state, x))(params, buffers)
    assert_close(together, gg.stack([model(x) for model in models]))
    assert params["weight"].is_leaf and params["weight"].requires_grad


def test_functional_call_follows_ties_and_restores_the_module_after_an_error():
    model = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))
    weight = model[1].weight = model[0].weight
    given = {"0.weight": gg.full((1, 1), 3.0)}
    assert func.functional_call(model, given, gg.ones(1)).item() == 9
    assert_close(func.functional_call(model, given, gg.ones(1), tie_weights=False), 3 * weight[0])
    with pytest.raises(RuntimeError):
        func.functional_call(model, given, gg.ones(5))
    with pytest.raises(RuntimeError, match="Unexpected key.*'other'"):
        func.functional_call(model, given | {"other": X}, gg.ones(1), strict=True)
    assert model[0].weight is model[1].weight is weight


def test_vmap_follows_its_policy_for_random_numbers():
    def draws(randomness):
        return set(
            func.vmap(lambda x: x + gg.rand(()), randomness=randomness)(gg.zeros(3)).tolist()
        )

    assert (len(draws("same")), len(draws("different"))) == (1, 3)
    with pytest.raises(RuntimeError, match="randomness error mode"):
        draws("error")


def test_vmap_of_an_empty_batch_has_the_right_shape():
    assert func.vmap(lambda x: x.sum(0), 1, -1)(gg.ones(2, 0, 3)).shape == (3, 0)


@pytest.mark.parametrize(
    ("misuse", "phrase"),
    [
        (lambda x: func.vmap(gg.sin, (0, 0))(x), "in_dims is not compatible"),
        (lambda x: func.vmap(gg.sin, 2)(x), "dimensionality 2"),
        (lambda x: func.vmap(gg.sin, 0, None)(x), "out_dim is None"),
        (lambda x: func.vmap(lambda row: row[row > 0])(x), "dynamic shape"),
        (lambda x: func.grad(gg.sin)(x), "scalar Tensor"),
        (lambda x: func.jvp(gg.sin, (x,), (x, x)), "same python structure"),
        (lambda x: func.jvp(gg.detach, (x,), (x,), strict=True), "independent of the inputs"),
        (lambda x: func.jacrev(gg.sin)(x * 1j), "inputs to be real"),
    ],
)
def test_misuse_is_named(misuse, phrase):
    with pytest.raises((ValueError, RuntimeError), match=phrase):
        misuse(gg.arange(4.0).view(2, 2))
