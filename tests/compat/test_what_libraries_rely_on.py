"""Small behaviours of PyTorch on which libraries build."""

import pytest
from support.programs import run

import glassgrad as gg
from glassgrad import distributions, nn


@pytest.mark.parametrize("base", [distributions.Transform, distributions.Distribution])
def test_a_transform_or_distribution_can_be_a_module_too(base):
    class Learnable(base, nn.Module):
        arg_constraints = {}

        def __init__(self):
            super().__init__()
            self.shift = nn.Parameter(gg.zeros(1))

    assert list(Learnable().state_dict()) == ["shift"]


@pytest.mark.parametrize("name", ["LogNormal", "HalfNormal", "HalfCauchy"])
def test_parameters_are_those_of_the_base_distribution(name):
    cls = getattr(distributions, name)
    made = cls(*[1.0] * len(cls.arg_constraints))
    for parameter in cls.arg_constraints:
        setattr(made.base_dist, parameter, gg.tensor(5.0))
        assert getattr(made, parameter) == 5
        assert getattr(made.expand([2]), parameter).tolist() == [5, 5]


def test_a_divergence_can_be_registered_for_any_class():
    class Other:
        pass

    distributions.register_kl(Other, Other)(lambda p, q: 3)
    assert distributions.kl_divergence(Other(), Other()) == 3


def test_cpu_does_not_call_an_overridden_to():
    class Guarded(nn.Linear):
        def to(self, *args):
            raise AssertionError

    assert Guarded(1, 1).cpu().float().weight.is_cpu


def test_pixels_are_clamped_after_each_axis():
    image = gg.tensor([[[[0, 255], [255, 0]]]], dtype=gg.uint8)
    assert nn.functional.interpolate(image, 4, mode="bicubic", antialias=True)[0, 0, 1, 0] == 53


def test_private_checks_raise_what_they_are_given():
    gg._check(True)
    with pytest.raises(KeyError, match="odd"):
        gg._check_tensor_all_with(KeyError, gg.tensor([True, False]), lambda: "odd")


def test_the_package_can_be_run_by_the_name_that_it_reports():
    code = "import subprocess as s, sys, torch; s.run([sys.executable, '-m', torch.__name__, '-h'])"
    assert "usage: glassgrad" in run("-c", code)
