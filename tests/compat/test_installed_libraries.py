"""Installing a library that requires PyTorch, and whose lines are named when it runs."""

import zipfile

from support.programs import run

LIBRARY = """\
def square(x):
    return (x * x).softmax(0)

def first(x):
    return x[0]

def clear(x):
    x[x > 0][0] = 0
"""
PROGRAM = """\
import os, sys, warnings, torch
sys.path.append(os.path.abspath("packages"))
import layers
x = torch.ones(2, requires_grad=True)
y = layers.square(x)
y = layers.first(y)
print(torch.debug.draw(y + 1))
torch.debug.draw(y + 1).save("graph.html")
with warnings.catch_warnings(record=True) as caught:
    layers.clear(torch.ones(2))
print(caught[0].message)
"""


def write_wheel(folder, name, extra=""):
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as archive:
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{extra}"
        archive.writestr(f"{name}-1.dist-info/METADATA", metadata)
        archive.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")


def test_pip_finds_pytorch_installed_and_brings_what_comes_with_it(tmp_path):
    write_wheel(tmp_path, "layers", "Requires-Dist: torch==2.13.0\n")
    for name in "filelock fsspec jinja2 networkx sympy typing_extensions".split():
        write_wheel(tmp_path, name)

    output = run("-m", "pip", "install", "--no-index", "-f", tmp_path, "--dry-run", "layers")

    assert "(2.13.0+glassgrad)" in output and "jinja2" in output
    assert "layers-1" in output.splitlines()[-1]


def test_graphs_and_warnings_name_the_programs_line_too(tmp_path):
    (tmp_path / "packages" / "layers-1.dist-info").mkdir(parents=True)
    (tmp_path / "packages" / "layers.py").write_text(LIBRARY)
    (tmp_path / "train.py").write_text(PROGRAM)

    output = run("train.py", cwd=tmp_path)

    for node in ("MulBackward0", "SoftmaxBackward0"):
        assert f"{node}  float32[2]  layers.py:2 via train.py:5" in output
    assert "train.py:5" in (tmp_path / "graph.html").read_text(encoding="utf-8")
    assert "layers.py:5 via train.py:6" in output
    assert "layers.py:8    x[x > 0][0] = 0\n    called from train.py:10    layers.clear(" in output
