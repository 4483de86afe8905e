"""The `>>>` examples in docstrings run, with glassgrad's names in scope."""

import ast
import doctest
import importlib
import pkgutil
from pathlib import Path

import pytest

import glassgrad as gg

PACKAGE = Path(gg.__file__).parent
SUBPACKAGES = [entry.name for entry in pkgutil.iter_modules(gg.__path__) if entry.name[0] != "_"]
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
# Generated files repeat the table's docstrings.
FILES = [
    file.relative_to(PACKAGE)
    for file in sorted(PACKAGE.rglob("*.py"))
    if "generated" not in file.parts and b">>> " in file.read_bytes()
]


def scope_of(file):
    public = {name: getattr(gg, name) for name in [*gg.__all__, *SUBPACKAGES] if name != "range"}
    public |= {"gg": gg, "glassgrad": gg}
    if file.parts[0] in ("_core", "_table", "_functions", "_tensor"):
        return public  # In the table, an op's own name is its body on raw arrays.
    name = ".".join(["glassgrad", *file.with_suffix("").parts]).removesuffix(".__init__")
    return public | vars(importlib.import_module(name)) | {"gg": gg}


@pytest.mark.parametrize("file", FILES, ids=Path.as_posix)
def test_examples_print_what_the_docstring_shows(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    complaints = []
    for node in ast.walk(ast.parse((PACKAGE / file).read_bytes())):
        if isinstance(node, DOCUMENTED) and ">>> " in (text := ast.get_docstring(node) or ""):
            name, line = getattr(node, "name", "module"), node.body[0].lineno - 1
            example = doctest.DocTestParser().get_doctest(
                text, scope_of(file), name, str(file), line
            )
            runner.run(example, out=complaints.append)

    assert not complaints, "".join(complaints)
