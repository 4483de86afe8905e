"""What a release saved opens whole, and new pickles depend on no private path."""

import io
import pickle
import pkgutil
import re
from pathlib import Path

import pytest
from support.released_objects import build, build_oddments, build_sparse_and_compiled

import glassgrad as gg
from tools import surface

RELEASED = Path(__file__).parent / "released"
pytestmark = pytest.mark.filterwarnings("ignore:GradScaler")


def opened(path):
    return (
        gg.load(path, weights_only=False)
        if path.suffix == ".pt"
        else pickle.loads(path.read_bytes())
    )


def one_more_step(objects):
    objects["model"](objects["batch"]).square().sum().backward()
    objects["optimizer"].step()
    for _ in range(4):
        objects["scheduler"].step()
    return objects["model"].state_dict(), objects["scheduler"].get_last_lr()


@pytest.mark.parametrize("path", sorted(RELEASED.glob("objects-*")), ids=lambda path: path.name)
def test_released_objects_open_whole(path):
    old, new = opened(path), build()
    point = gg.tensor([0.5, 2.0])

    assert repr(old["model"]) == repr(new["model"])
    assert old["optimizer"].param_groups[0]["params"][0] is old["model"][0].weight
    assert [state["step"] for state in old["optimizer"].state.values()] == [1] * 18
    # Adam turns rounding into whole steps where a gradient is zero, so start from equal states.
    new["model"].load_state_dict(old["model"].state_dict())
    new["optimizer"].load_state_dict(opened(path)["optimizer"].state_dict())
    gg.testing.assert_close(one_more_step(old), one_more_step(new))
    assert old["distribution"].log_prob(point) == new["distribution"].log_prob(point)
    assert repr(old["constraints"]) == repr(new["constraints"])
    assert old["constraints"][1] is new["constraints"][1]
    for name in ("size", "named result", "views"):
        assert type(old[name]) is type(new[name]) and repr(old[name]) == repr(new[name])
    assert old["views"][1].stride() == (1, 4)
    assert old["functions"] == new["functions"] and old["constants"] == new["constants"]
    assert gg.rand(1, generator=old["generator"]) == gg.rand(1, generator=new["generator"])
    if "0.1.0" in path.name:  # Its scalers were always disabled.
        assert old["scaler"].state_dict() == {} and old["scaler"].scale(point) is point
    else:
        assert old["scaler"].state_dict() == new["scaler"].state_dict()
        assert old["scaler"].scale(point).equal(point * 65536)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("oddments-*")), ids=lambda path: path.name)
def test_released_oddments_still_work(path):
    old, one = opened(path), gg.ones(1)
    (hooked, _), (event, total) = old["hooked"], old["traced"]

    hooked.load_state_dict({})
    for weight in (2.0, 4.0):
        old["averaged"].update_parameters(gg.nn.PReLU(init=weight))
    with old["profile"] as profile, old["autocast"]:
        logarithm = old["inverse"](one)

    assert (hooked(one), old["averaged"].module.weight, logarithm) == (2, 3, 0)
    assert old["keys"].missing_keys == ["weight"]
    assert [batch.tolist() for (batch,) in old["loader"]] == [[0, 1], [2]]
    assert (event.op, event.module, total.calls, total.backward_time) == ("exp", None, 1, 0)
    assert "log" in profile.key_averages().table()


@pytest.mark.parametrize("path", sorted(RELEASED.glob("sparse-*")), ids=lambda path: path.name)
def test_released_sparse_tensors_and_compiled_modules_open_whole(path):
    old, new = opened(path), build_sparse_and_compiled()
    x = gg.tensor([[0.5, 2.0]])

    assert list(map(repr, old["sparse"])) == list(map(repr, new["sparse"]))
    assert old["sparse"][1].is_coalesced() and not old["sparse"][0].is_coalesced()
    for table, optimizer in (old["table"], new["table"]):
        table(gg.tensor([1, 2])).square().sum().backward()
        optimizer.step()
    gg.testing.assert_close(old["table"][0].weight, new["table"][0].weight)
    for saved, fresh in zip(old["compiled"], new["compiled"], strict=True):
        for _ in range(4):
            gg.testing.assert_close(saved(x), fresh(x))
    assert "2 replayed" in str(gg.debug.explain(old["compiled"][0]))


def test_views_in_a_released_checkpoint_still_share_memory():
    base, transposed, corner = opened(RELEASED / "objects-0.1.0.pt")["views"]

    base.zero_()

    assert not transposed.any() and not corner.any()


@pytest.mark.parametrize("path", sorted(RELEASED.glob("names-*")), ids=lambda path: path.name)
def test_every_private_name_in_released_pickles_resolves(path):
    for line in path.read_text().splitlines()[1:]:
        module, name, public = line.split()
        found = pickle.loads(f"\x80\x04c{module}\n{name}\n.".encode("latin-1"))
        assert found is pkgutil.resolve_name(public), line


class Names(pickle.Unpickler):
    def find_class(self, module, name):
        self.seen.add(f"{module}.{name}")
        return super().find_class(module, name)


def private_names(value):
    reader = Names(io.BytesIO(pickle.dumps(value)))
    reader.seen = set()
    reader.load()
    return {name for name in reader.seen if re.match(r"glassgrad(\.\w+)*\._\w+\.", name)}


def test_new_pickles_name_no_private_module():
    exported = [getattr(m, name) for m in surface.public_modules() for name in m.__all__]
    storage = gg.ones(1).storage()
    found = private_names([build(), build_oddments(), build_sparse_and_compiled(), storage])
    for value in [*exported, *vars(gg.Tensor).values()]:
        try:
            found |= private_names(value)
        except (pickle.PicklingError, TypeError, AttributeError):
            continue

    assert found == set()
