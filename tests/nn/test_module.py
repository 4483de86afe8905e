import copy
import gc
import pickle
import weakref

import pytest

import glassgrad as gg
from glassgrad import nn


def small_model():
    gg.manual_seed(0)
    return nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))


def test_assignment_registers_each_kind_of_member():
    module = nn.Module()
    module.weight = nn.Parameter(gg.ones(1))
    module.count = nn.Buffer(gg.zeros(1))
    module.scratch = nn.Buffer(gg.zeros(1), persistent=False)
    module.child = nn.Linear(1, 1, bias=False)
    module.plain = gg.ones(1)

    assert [name for name, _ in module.named_buffers()] == ["count", "scratch"]
    assert list(module.state_dict()) == ["weight", "count", "child.weight"]


def test_a_shared_parameter_is_listed_once_and_saved_under_both_names():
    model = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))
    model[1].weight = model[0].weight

    assert [name for name, _ in model.named_parameters()] == ["0.weight"]
    assert list(model.state_dict()) == ["0.weight", "1.weight"]


def test_a_plain_tensor_cannot_replace_a_parameter():
    with pytest.raises(TypeError, match="cannot assign 'Tensor' as parameter 'weight'"):
        nn.Linear(1, 1).weight = gg.ones(1, 1)


def test_a_forgotten_super_init_is_named():
    class Careless(nn.Module):
        def __init__(self):
            self.layer = nn.ReLU()

    with pytest.raises(AttributeError, match=r"before Module.__init__\(\) call"):
        Careless()


@pytest.mark.parametrize("name", ["", "a.b", "training"])
def test_unusable_names_are_refused(name):
    with pytest.raises(KeyError):
        nn.Module().register_buffer(name, None)


def test_attribute_access_follows_direct_edits_of_the_registries():
    layer, fast = nn.Linear(1, 1), gg.ones(1, 1)
    assert isinstance(layer.weight, nn.Parameter)

    layer._parameters["weight"] = fast
    assert layer.weight is fast
    layer._parameters = {"weight": None}
    assert layer.weight is None
    layer._buffers["weight"], layer._parameters = fast, {}
    assert layer.weight is fast
    layer._buffers.clear()
    assert "weight" not in dir(layer)
    with pytest.raises(AttributeError, match="'Linear' object has no attribute 'weight'"):
        _ = layer.weight
    layer.weight = 3
    assert layer.weight == 3


def test_access_through_one_instance_hides_nothing_from_subclasses():
    class Base(nn.Module):
        def __init__(self):
            super().__init__()
            self._parameters["scale"] = nn.Parameter(gg.ones(1))

    class Mixin:
        scale = property(lambda self: "from the mixin")

    class Mixed(Base, Mixin):
        pass

    class Intercepting(Base):
        def __getattr__(self, name):
            return [super().__getattr__(name)]

    assert isinstance(Base().scale, nn.Parameter)
    assert not hasattr(Base, "scale")
    assert Mixed().scale == "from the mixin"
    assert [type(Intercepting().scale) for _ in range(2)] == [list, list]


def test_dotted_paths_find_and_replace_members():
    model = nn.ModuleDict({"body": small_model()})
    model.set_submodule("body.0", replacement := nn.Linear(2, 3), strict=True)

    assert model.get_parameter("body.0.bias") is replacement.bias
    assert model.get_buffer("body.1.running_var") is model.body[1].running_var
    with pytest.raises(AttributeError, match="`weight` is not an nn.Module"):
        model.get_submodule("body.0.weight")


def test_casting_keeps_parameter_objects_and_integer_buffers():
    model = small_model()
    weight = model[0].weight
    model(gg.randn(4, 2)).sum().backward()

    model.to("cpu", gg.float64)
    model(gg.randn(4, 2).double()).sum().backward()

    assert model[0].weight is weight
    assert weight.dtype == weight.grad.dtype == model[1].running_mean.dtype == gg.float64
    assert model[1].num_batches_tracked.dtype == gg.int64
    assert model.half()[0].bias.dtype == gg.float16
    with pytest.raises(TypeError, match="only accepts floating point"):
        model.to(gg.int64)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_is_independent_and_keeps_its_ties(duplicate):
    model = small_model()
    model[1].bias = model[0].bias
    model[0].weight.requires_grad_(False).note = "frozen"

    twin = duplicate(model)
    nn.init.zeros_(model[0].weight)

    assert twin[1].bias is twin[0].bias
    assert type(twin[0].weight) is nn.Parameter
    assert (twin[0].weight.requires_grad, twin[0].weight.note) == (False, "frozen")
    assert twin[0].weight.abs().min() > 0


def test_loading_reports_every_problem_at_once():
    state = {"weight": gg.ones(3), "extra": gg.ones(1), "bias.inner": gg.ones(1)}

    with pytest.raises(RuntimeError) as caught:
        nn.Linear(2, 2).load_state_dict(state)

    for phrase in (
        'Missing key(s) in state_dict: "bias"',
        '"extra", "bias.inner"',
        "size mismatch",
    ):
        assert phrase in str(caught.value)


def test_loading_without_strict_returns_the_differences():
    result = nn.Linear(1, 1).load_state_dict({"bias": gg.ones(1), "x": 1}, strict=False)

    assert (result.missing_keys, result.unexpected_keys) == (["weight"], ["x"])


def test_assign_adopts_the_tensors_and_leaves_later_loads_copying():
    state, model, other = small_model().double().state_dict(), small_model(), small_model()

    model.load_state_dict(state, assign=True)
    other.load_state_dict(state)

    assert model[0].weight.data_ptr() == state["0.weight"].data_ptr()
    assert model[0].weight.requires_grad
    assert other[0].weight.dtype == gg.float32


def test_only_checkpoints_without_a_version_may_lack_the_batch_count():
    norm = nn.BatchNorm1d(2)
    state = norm.state_dict()
    del state["num_batches_tracked"]

    assert repr(norm.load_state_dict(dict(state))) == "<All keys matched successfully>"
    with pytest.raises(RuntimeError, match="num_batches_tracked"):
        norm.load_state_dict(state)


def test_extra_state_travels_in_the_state_dict():
    class Counter(nn.Module):
        def get_extra_state(self):
            return {"count": 5}

        def set_extra_state(self, state):
            self.count = state["count"]

    model = nn.Sequential(Counter())
    model.load_state_dict(model.state_dict())

    assert model[0].count == 5


def test_a_used_module_is_freed_without_the_collector():
    layer = nn.Linear(2, 2)
    layer.register_load_state_dict_pre_hook(lambda *_: None)
    layer.register_full_backward_hook(lambda *_: None)
    gc.disable()
    try:
        layer(gg.ones(2, requires_grad=True)).sum().backward()
        reference = weakref.ref(layer)
        del layer
        assert reference() is None
    finally:
        gc.enable()


def test_appending_to_a_slice_of_a_sequential_overwrites_nothing():
    tail = nn.Sequential(nn.ReLU(), nn.Tanh())[1:].append(nn.GELU())

    assert [type(layer) for layer in tail] == [nn.Tanh, nn.GELU]
