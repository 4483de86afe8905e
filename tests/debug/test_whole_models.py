"""`explain` and `memory` of models, optimizers and programs."""

import pytest
from support.programs import command

import glassgrad as gg
from glassgrad import debug, nn


def test_explain_names_parameters_without_an_optimizer_a_path_or_a_gradient():
    model = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1), nn.Linear(1, 1))
    optimizer = gg.optim.SGD(model[1].parameters(), lr=0.5)
    for _ in range(2):
        loss = model[1:](model[0](gg.ones(1)).detach()).sum()
        loss.backward()
    assert "No path leads from 0.weight, 0.bias to" in debug.explain(loss, wrt=model)
    assert "No optimizer holds 2.weight, 2.bias," in debug.explain(model)
    assert "lr=0.5" in debug.explain(optimizer) and "model.1.bias" in debug.explain(optimizer)
    text = debug.explain(model[2].bias)
    assert "norm 2," in text and "No optimizer holds" in text and "clears it between" not in text
    model.zero_grad(set_to_none=False)
    assert "all zeros" in debug.explain(model[1].weight.grad)


def test_a_node_shows_its_operands_and_arguments():
    x = gg.ones(3, 1, requires_grad=True)
    assert "float32[3, 1], a constant; result: float32[3, 3]" in debug.explain(
        (x - gg.ones(3)).grad_fn
    )
    assert "dim=0" in debug.explain(x.softmax(0).grad_fn)


def test_memory_of_kept_losses_counts_their_nodes():
    model, history = nn.Linear(2, 2), []
    for _ in range(10):
        history.append(model(gg.ones(2, 2)).exp().sum())
        history[-1].backward()
    report = debug.memory(model)
    assert report.total == 0 and report.in_nodes > 3000
    assert "has freed what 20" in report and "history: 10," in report and "take 24 B" in report
    assert debug.memory().in_nodes >= report.in_nodes


def test_a_nan_warning_names_the_parameter():
    model = nn.Linear(1, 1, bias=False)
    with pytest.warns(gg.NanGradientWarning, match=r"\(model.weight\)"):
        (model(gg.zeros(1)) - 1).sqrt().backward()


@pytest.mark.parametrize(("tool", "text"), [("explain", "net.bias"), ("memory", "keep 4 B alive")])
def test_commands_report_on_a_pass(tool, text):
    program = "import torch; net = torch.nn.Linear(1, 1); net(torch.ones(1, 1)).backward(); 1 / 0"
    done = command(tool, "--stop", "-c", program)
    assert done.returncode == 0 and "Backward pass 1" in done.stdout and text in done.stdout
