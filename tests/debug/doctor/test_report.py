"""The doctor's report: as text, JSON and a page; from a block and from the command."""

import html
import json
import re

import pytest
from support.patients import examined, written
from support.programs import command

import glassgrad as gg
from glassgrad import debug, nn
from glassgrad._core.state import local

CUT = "fit(Net(lambda h: h.detach()))\n"
HOSTILE = "</pre><script>alert(1)</script>\x1b[2J @graphs@"


def test_the_table_has_each_parameters_gradient_and_change(tmp_path):
    body = """
        w = nn.Parameter(torch.tensor([3.0, 4.0]))
        fit(None, lambda _: w @ torch.tensor([0.6, 0.8]), SGD([w], 0.25), steps=4)
    """
    (row,) = json.loads(examined(tmp_path, body).to_json())["parameters"]

    assert row["name"] == "w" and row["optimizer"] == "SGD"
    assert [row["gradient_norm"], row["change"], row["relative_change"]] == pytest.approx(
        [1, 1, 0.2]
    )


def test_the_worst_finding_comes_first(tmp_path):
    body = """
        model, kept = Net(lambda h: h.detach()), []
        fit(model, lambda _: kept.append(F.cross_entropy(model(X).softmax(1), Y)) or kept[-1])
    """
    kinds = [finding.kind for finding in examined(tmp_path, body).findings]

    assert kinds == ["no-gradient", "double-activation", "kept-history"]


def test_a_block_goes_on_after_its_steps_and_nothing_is_left_behind(tmp_path, capsys):
    call, state = nn.Module.__call__, local.state
    body = "fit(mlp(), steps=9, after=print)"

    doctor = examined(tmp_path, body, steps=3, output=tmp_path / "report.html")

    assert json.loads(doctor.to_json())["steps"] == 3
    assert capsys.readouterr().out.split()[-1] == "8"
    assert nn.Module.__call__ is call and state.examiner is None
    assert state.interceptors == state.recorders == state.node_observers == ()


def test_the_dear_checks_end_after_the_first_steps(tmp_path, capsys):
    body = """
        from glassgrad._core.state import local
        fit(mlp(), after=lambda _: print(len(local.state.interceptors)))
    """
    examined(tmp_path, body)

    assert capsys.readouterr().out.split() == list("11110000")


def test_a_block_that_raises_still_reports(capsys):
    with pytest.raises(ZeroDivisionError), debug.doctor():
        print(gg.ones(1).item() / 0)

    assert "The script failed" in capsys.readouterr().out


def test_misuse_is_refused(tmp_path):
    with pytest.raises(ValueError, match="at least 1"):
        debug.doctor(0)
    with pytest.raises(ValueError, match="suffix must be .html"):
        debug.doctor(output=tmp_path / "train.py")
    with debug.doctor(quiet=True), pytest.raises(RuntimeError, match="watching already"):
        debug.doctor().start()


def test_the_page_has_the_layers_and_links_into_the_graph_and_text_stays_text(tmp_path):
    body = f"""
        model = nn.Sequential()
        model.add_module({HOSTILE!r}, mlp())
        fit(model, lambda _: F.cross_entropy(model(X).softmax(1), Y))  # </script><img src=x>
    """
    doctor = examined(tmp_path, body, output=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")

    assert "\x1b" not in page + str(doctor) and "<img" not in page
    assert page.count("<script>") == page.count("<iframe") == 1
    assert page.count("<svg") == 2 * 3
    assert f'data-line="{doctor.findings[0].location}"' in page
    graph = html.unescape(re.search(r'srcdoc="(.*?)"', page, re.S)[1])
    assert "SoftmaxBackward0" in graph and "examined_call" not in graph


@pytest.mark.parametrize(
    ("body", "flags", "status", "ending"),
    [
        ("fit(mlp(), steps=10**9, after=print)", ["--steps", 7], 0, "steps"),
        (CUT + "import signal; signal.raise_signal(signal.SIGINT)", [], 1, "interrupted"),
        (CUT + "1 / 0", [], 2, "failed"),
    ],
    ids=["steps", "ctrl-c", "crash"],
)
def test_the_command_reports_however_the_script_ends(body, flags, status, ending, tmp_path):
    done = command("doctor", "--json", *flags, written(tmp_path, body))

    report = json.loads(done.stdout)
    assert (done.returncode, report["ending"]) == (status, ending)
    assert len(report["findings"]) == (status > 0)
    assert ("Traceback" in done.stderr) == (status == 2)


def test_the_command_prints_text_and_leaves_the_script_its_arguments(tmp_path):
    script = written(tmp_path, CUT + "import sys; print(sys.argv[1:])")

    done = command("doctor", "-o", "report.html", script.name, "--steps", 1, cwd=tmp_path)

    assert done.returncode == 1 and (tmp_path / "report.html").exists()
    assert done.stdout.startswith("['--steps', '1']\n\nglassgrad doctor: 1 finding in 8 steps.")
    assert re.search(r"train.py:\d+    fit\(Net", done.stdout)
