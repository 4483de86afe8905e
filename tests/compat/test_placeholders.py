"""Names that only have to exist."""

import pickle

import ml_dtypes
import pytest
from support.programs import command, python, run

import glassgrad as gg
from glassgrad import _placeholders
from glassgrad._namespace import find, has_module, load_module


def test_every_row_can_be_reached_and_none_is_hidden_by_a_real_name():
    for path in [*_placeholders.KINDS, *_placeholders.CONSTANTS]:
        module, _, name = path.rpartition(".")
        assert has_module(module) or not module
        assert name not in vars(load_module(module) if module else gg), path
        assert find(module, name) is find(module, name)


def test_every_module_can_be_imported():
    run("-c", "\n".join(f"import torch.{module}" for module in sorted(_placeholders.MODULES)))


def test_a_class_serves_as_one_and_raises_when_it_is_made():
    cls = gg.distributed.tensor.DTensor

    class Mine(cls):
        pass

    assert not isinstance(gg.ones(1), cls | Mine)
    assert cls[int].__origin__ is cls
    with pytest.raises(NotImplementedError, match=r"lacks torch\.distributed\.tensor\.DTensor"):
        Mine()


def test_a_function_raises_unless_doing_nothing_is_right():
    with pytest.raises(NotImplementedError, match="init_device_mesh"):
        gg.distributed.device_mesh.init_device_mesh("cpu", (1,))
    assert gg.onnx.symbolic_helper.parse_args("v")(len) is len


def test_no_tensor_has_an_absent_dtype():
    assert gg.finfo(gg.float8_e4m3fn).max == 448
    assert pickle.loads(pickle.dumps(gg.float8_e5m2)) is gg.float8_e5m2
    for make in (lambda d: gg.ones(2, dtype=d), gg.ones(2).to, gg.ones(2).view):
        with pytest.raises(NotImplementedError, match="float8_e4m3fn"):
            make(gg.float8_e4m3fn)


def test_the_table_loads_lazily():
    code = "import glassgrad.nn, sys; assert 'glassgrad._placeholders' not in sys.modules"
    python("-c", code, check=True)


def test_check_tells_them_from_supported_names(tmp_path):
    (tmp_path / "a.py").write_text(
        "import torch\ntorch.cuda.CUDAGraph()\ntorch.fx.wrap\ntorch.ones"
    )
    done = command("check", "a.py", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "a.py:2: torch.cuda.CUDAGraph (a placeholder: raises)",
        "a.py:3: torch.fx.wrap (a placeholder: does nothing)",
        "glassgrad lacks 1 name in 1 file.",
    ]


@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
)
def test_the_limits_of_narrow_floats_are_those_of_their_formats(name):
    ours, theirs = gg.finfo(getattr(gg, name)), ml_dtypes.finfo(name)

    for field in ("eps", "min", "max", "tiny"):
        assert getattr(ours, field) == float(getattr(theirs, field))
    assert ours.resolution == (0.01 if name == "bfloat16" else 1)
