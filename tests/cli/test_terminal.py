"""Reports print in any encoding, and a name cannot give orders to the terminal."""

import io
import sys

import pytest
from support.programs import command

import glassgrad as gg
from glassgrad import nn

CLEAR = "\x1b[2J"


@pytest.fixture(params=["ascii", "cp1252"])
def terminal(request, monkeypatch):
    def attach():
        stream = io.TextIOWrapper(io.BytesIO(), request.param, write_through=True)
        monkeypatch.setattr(sys, "stdout", stream)
        return lambda: stream.buffer.getvalue().decode(request.param)

    return attach


def test_reports_print_where_their_characters_are_lacking(terminal):
    shown = terminal()
    θ, other = gg.ones(2, requires_grad=True), gg.ones(2, requires_grad=True)
    with gg.debug.trace() as record:
        loss = (θ * other).sum()

    gg.debug.draw(loss)
    print(record.table("line"), gg.debug.explain(loss))

    assert "|- " in shown() and "`- " in shown()
    assert r"loss = (\u03b8 * other).sum()" in shown()


def test_a_program_whose_graph_is_printed_runs_to_its_end():
    code = "import torch; x = torch.ones(1, requires_grad=True); (x * x.exp()).backward(); print(7)"
    in_cp1252 = "import sys; sys.stdout.reconfigure(encoding='cp1252'); "

    done = command("graph", "-c", in_cp1252 + code, check=True)

    assert "`- ExpBackward0" in done.stdout and done.stdout.endswith("7\n")


def square_function():
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    def backward(ctx, grad):
        return 2 * grad * ctx.saved_tensors[0]

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type(f"Square{CLEAR}", (gg.autograd.Function,), methods)


def is_escaped(text):
    return "\x1b" not in str(text) and r"\x1b[2J" in str(text)


def test_a_functions_name_is_escaped_in_a_warning():
    x = gg.ones(1, requires_grad=True)
    y = square_function().apply(x)
    x.data.add_(1)

    with pytest.warns(gg.OverwrittenValueWarning) as caught:
        y.backward()

    assert is_escaped(caught[0].message)


def test_a_functions_name_is_escaped_in_an_error_and_in_a_printed_tensor():
    y = square_function().apply(gg.ones(1, requires_grad=True))
    y.backward()

    with pytest.raises(RuntimeError, match="a second time") as error:
        y.backward()

    assert is_escaped(error.value) and is_escaped(y)


def test_a_hooks_name_is_escaped():
    def hook(grad):
        return gg.ones(3)

    hook.__name__ = CLEAR
    x = gg.ones(1, requires_grad=True)
    x.register_hook(hook)

    with pytest.raises(RuntimeError) as error:
        (x * 2).backward()

    assert is_escaped(error.value)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda model: model.load_state_dict({f"key{CLEAR}": 1}),
        lambda model: model.get_submodule(f"other{CLEAR}"),
        lambda model: model.get_parameter(CLEAR),
        lambda model: setattr(model, CLEAR, 1),
    ],
)
def test_a_modules_names_and_a_checkpoints_keys_are_escaped(mistake):
    model = nn.ModuleDict({CLEAR: nn.ParameterDict({CLEAR: gg.ones(1)})})

    with pytest.raises((RuntimeError, AttributeError, TypeError)) as error:
        mistake(model)

    assert is_escaped(error.value) and is_escaped(model)
