"""What the graph's page holds: its nested boxes, and what it says of each node."""

import json
import re
import sys
from types import SimpleNamespace

import pytest
from support.checks import leaf
from support.programs import EXAMPLES, command

import glassgrad as gg
from glassgrad import debug, nn
from glassgrad.debug._camera import Camera
from glassgrad.debug._code import Listing
from glassgrad.utils.checkpoint import checkpoint


def read(path):
    """The page's outermost box."""
    text = re.search(r'application/json">(.*?)</script>', path.read_text("utf-8"))[1]
    facts = json.loads(text)
    values, boxes, around = facts["values"], [], []
    for number, (depth, *row) in enumerate(facts["rows"]):
        fields = dict(zip(("kind", "title", "note", "name", "site"), (values[i] for i in row)))
        fields |= dict(zip(("saved", "arguments", "source"), (values[i] for i in row[8:])))
        boxes.append(
            SimpleNamespace(**fields, members=[], **facts["troubles"].get(str(number), {}))
        )
        around[depth:] = [boxes[-1]]
        if depth:
            boxes[-1].parent = around[-2]
            around[-2].members.append(boxes[-1])
    boxes[0].all, boxes[0].caption = boxes, facts["caption"]
    return boxes[0]


def titles(box):
    return [
        member.title.removesuffix("Backward0")
        for member in box.members
        if member.kind not in ("leaf", "leaves")
    ]


def find(page, title):
    return next(box for box in page.all if title in (box.title, box.name))


@pytest.fixture
def recorded(tmp_path):
    """The page of a function's loss, as `glassgrad graph` makes it."""

    def page_of(function):
        path = tmp_path / "graph.html"
        with Camera(None, 60, lambda p: p.save(path), False, program="test", for_page=True):
            function().backward()
        return read(path)

    return page_of


@pytest.fixture
def inferred(tmp_path):
    def page_of(function):
        debug.draw(function(), tmp_path / "graph.html")
        return read(tmp_path / "graph.html")

    return page_of


@pytest.fixture(params=["recorded", "inferred"])
def page_of(request):
    return request.getfixturevalue(request.param)


class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(gg.ones(2))

    def forward(self, x):
        return (x * x.square().mean().rsqrt() * self.gain).tanh()


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.mix, self.second = Norm(), nn.Linear(2, 2), Norm()

    def forward(self, x):
        return x + self.second(self.mix(self.first(x)))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.head = nn.Embedding(3, 2), nn.Linear(2, 3, bias=False)
        self.blocks, self.norm = nn.ModuleList(Block() for _ in range(3)), Norm()
        self.head.weight = self.tokens.weight

    def forward(self, ids):
        x = self.tokens(ids)
        for block in self.blocks:
            x = block(x)
        return self.head(self.norm(x))


def test_each_use_of_a_class_is_a_box_in_the_models_own_order(page_of):
    model = Model()
    page = page_of(lambda: model(gg.tensor([0, 1])).sum())
    blocks = ["blocks.0", "blocks.1", "blocks.2"]
    assert titles(find(page, "model")) == ["tokens", *blocks, "norm", "head"]
    assert titles(find(page, "model.blocks.1")) == ["first", "mix", "second", "Add"]
    norms = [titles(box) for box in page.all if box.note == "Norm"]
    assert norms == [["Pow", "Mean", "Rsqrt", "Mul", "Mul", "Tanh"]] * 7
    assert find(page, "model.tokens.weight = model.head.weight").parent.title == "model"


def test_the_librarys_own_layers_nest(page_of):
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 4, dropout=0), 2)
    page = page_of(lambda: model(gg.ones(2, 1, 4)).sum())
    assert titles(find(page, "model")) == ["layers.0", "layers.1"]
    layers = [box.title for box in find(page, "layers.1").members if box.kind == "module"]
    assert layers == ["self_attn", "norm1", "linear1", "linear2", "norm2"]


def test_a_long_stack_of_layers_is_named_by_its_ends(page_of):
    model = nn.Sequential(*(nn.Linear(1, 1) for _ in range(25)))
    page = page_of(lambda: model(gg.ones(1, 1)).sum())
    ends = ["model.0 – model.9", "model.10 – model.19", "model.20 – model.24"]
    assert titles(find(page, "model")) == ends


def test_a_loop_opens_to_each_turn(page_of):
    def loss():
        w, out = leaf([0.01] * 250), gg.zeros(250, dtype=gg.float64)
        for i in range(250):
            out[i] = gg.dot(out[:i], w[:i]).tanh()
        return out.sum()

    page = page_of(loss)
    assert titles(page) == ["for i in range(250)", "Sum"]
    assert titles(page.members[1]) == ["turns 1–100", "turns 101–200", "turns 201–250"]
    turns = [titles(box) for box in page.all if box.kind == "turn"]
    assert turns[1:] == [["Slice", "Slice", "Dot", "Tanh", "CopySlices"]] * 249


def test_loops_nest_and_a_body_of_one_call_has_turns(page_of):
    cell = nn.Linear(2, 2)

    def loss():
        h, rounds = gg.ones(1, 2), 0
        while rounds < 3:
            for _ in range(4):
                h = cell(h)
            h, rounds = h.tanh(), rounds + 1
        return h.sum()

    loops = [(box.title, box.note) for box in page_of(loss).all if box.kind == "loop"]
    assert loops == [("while rounds < 3", "3 turns"), *[("for _ in range(4)", "4 turns")] * 3]


def test_a_function_that_a_loop_calls_lies_in_its_turns(page_of):
    def force(h):
        return h.sin()

    def step(h):
        return h + force(h * 2)

    def loss():
        h = leaf([1.0])
        for _ in range(3):
            h = step(h)
        return sum([h, h, h])

    page = page_of(loss)
    assert titles(page) == ["for _ in range(3)", "Add", "Add", "Add"]
    assert [titles(turn) for turn in page.members[1].members] == [["step()"]] * 3
    assert titles(find(page, "step()"))[1:] == ["force()", "Add"]


def test_the_calls_of_a_local_function_are_found_however_python_loads_it():
    def caller(x, cell):
        if x:
            del cell
        y = x + cell(x)
        y = cell(y, cell)
        return x + cell(y), print(x, cell)

    assert len(Listing(caller.__code__).calls_of("cell")) == 3


def test_the_parameters_of_a_cell_that_a_loop_calls_share_a_box(page_of):
    cell = nn.GRUCell(1, 1)

    def loss():
        h = gg.ones(1, 1)
        for _ in range(3):
            h = cell(h, h)
        return h.sum()

    page = page_of(loss)
    assert [box.title for box in page.members] == ["cell.*", "for _ in range(3)", "SumBackward0"]
    assert len(page.members[0].members) == 4


def test_deep_recursion_loses_no_node(page_of):
    def power(x, n):
        return x if n == 0 else power(x, n - 1) * 2

    page = page_of(lambda: power(leaf(1.0), 400))
    assert sum(box.title.startswith("Mul") for box in page.all) == 400


def test_a_flat_script_is_grouped_by_paragraph_and_statement(tmp_path):
    body = "x = (x * w).tanh()\n" * 11
    script = f"import torch\nx = w = torch.ones(1, requires_grad=True)\n# Encode\n{body}\n{body}"
    (tmp_path / "flat.py").write_text(script + "x.backward()\n")
    command("graph", "flat.py", "-o", "g.html", cwd=tmp_path, check=True)
    page = read(tmp_path / "g.html")
    assert titles(page) == ["Encode", "lines 16–26"]
    assert titles(find(page, "Encode")) == ["x = (x * w).tanh()"] * 11
    assert page.caption == "flat.py · backward pass 1, at flat.py:27"


def test_the_blamed_nan_has_its_turn_its_saved_values_and_its_warning(recorded):
    def loss():
        w = leaf([1.0] * 99)
        total = (-w).log().nan_to_num().detach() + (-w).sqrt().nan_to_num().masked_fill(w > 0, 0)
        for t in range(1, 100):
            total = total + ((w[:t] * t - 5) ** 2).sqrt().sum()
        return total.sum()

    with pytest.warns(gg.NanGradientWarning) as caught:
        page = recorded(loss)
    (blamed,) = (box for box in page.all if getattr(box, "warning", ""))
    assert blamed.warning == str(caught[0].message)
    (born,) = (box for box in page.all if box.title == "PowBackward0" and hasattr(box, "flags"))
    assert (born.parent.title, born.saved) == ("turn 5", ["self: float64[5], 40 B, alive"])


def test_the_loss_is_drawn_and_not_a_derivative_inside_it(tmp_path):
    script = EXAMPLES / "pinn.py"
    done = command("graph", "--stop", "-o", tmp_path / "g.html", script, "--points", 4, check=True)
    page = read(tmp_path / "g.html")
    assert "backward pass 4" in done.stderr and "backward pass 4" in page.caption
    assert titles(page).count("derivative()") == 3


def test_a_warning_names_the_pass_that_draws_it(tmp_path):
    code = "import torch; w = torch.ones(1, requires_grad=True); torch.autograd.grad(w * 2, w)\n"
    code += "for x in (1, -1): (w * x).sqrt().backward()"
    done = command("graph", "--backward", 3, "-c", code, check=True)
    assert "`glassgrad graph --backward 3`" in done.stderr and "[NaN]" in done.stdout


def test_where_every_pass_builds_a_graph_the_first_is_drawn():
    w, pictures = leaf(1.0), []
    with Camera(None, 60, pictures.append, False, program="test", for_page=False):
        gg.autograd.grad(w.exp(), w, create_graph=True)
        gg.autograd.grad(w.sin(), w, create_graph=True)
    assert [str(picture).split()[0] for picture in pictures] == ["ExpBackward0"]


def test_a_node_shows_its_number_its_whole_statement_and_its_formulas(inferred):
    def loss():
        x = nn.functional.layer_norm(
            leaf([[1.0, 2.0]]).mul(2.5),
            [2],
        )
        return checkpoint(gg.exp, x, use_reentrant=False).sum()

    page = inferred(loss)
    scaled = next(box for box in page.all if box.title.startswith("Mul"))
    assert scaled.note == "other = 2.5"
    assert scaled.site[4].startswith("x = nn.functional") and scaled.site[4].endswith("[2],\n)")
    code = "\n".join(section[2] for section in find(page, "NativeLayerNormBackward0").source)
    called = set(re.findall(r"(?:table\.|[ (=])(_[a-z]\w+)\(", code))
    assert called and called <= set(re.findall(r"def (\w+)", code))
    assert "computed again" in find(page, "ExpBackward0").saved[0]


def test_a_lone_leaf_has_a_page_without_graphviz(inferred, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    weight = leaf(1.0)
    assert [box.title for box in inferred(lambda: weight).members] == ["weight"]
