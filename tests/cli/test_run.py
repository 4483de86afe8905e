"""`glassgrad run` behaves as `python` does."""

import py_compile
import signal
import sys
import zipfile

import pytest
from support.programs import command, python, run

SHOW = """\
import sys
main = sys.modules["__main__"]
print("é", sys.argv, sys.path[0], __name__, __package__, globals().get("__file__"))
print(vars(main) is globals(), __spec__ and __spec__.name, __builtins__.__name__)
"""
AWKWARD = ["--strict", "-m", "--", "-h", "", "a b", "--version"]


def assert_same_as_python(*arguments, **options):
    ours, theirs = command("run", *arguments, **options), python(*arguments, **options)
    assert (ours.stdout, ours.stderr) == (theirs.stdout, theirs.stderr)
    assert ours.returncode == theirs.returncode
    return ours


@pytest.fixture
def folder(tmp_path):
    package = tmp_path / "mes données"
    package.mkdir()
    for path in (tmp_path / "show.py", package / "__main__.py", package / "entraîné 1.py"):
        path.write_text(SHOW, encoding="utf-8")
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.writestr("__main__.py", SHOW)
    py_compile.compile(tmp_path / "show.py", tmp_path / "compiled.pyc")
    return tmp_path


@pytest.mark.parametrize(
    "program",
    [
        ["show.py"],
        ["./mes données/entraîné 1.py"],
        ["mes données"],
        ["app.zip"],
        ["compiled.pyc"],
        ["-m", "show"],
        ["-c", SHOW],
        ["-"],
    ],
    ids=lambda program: program[0],
)
def test_a_program_sees_what_it_would_under_python(program, folder):
    done = assert_same_as_python(*program, *AWKWARD, cwd=folder, input=SHOW)

    assert str(AWKWARD)[1:] in done.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and signals")
def test_a_linked_script_imports_from_beside_its_target(folder):
    (folder / "link.py").symlink_to(folder / "mes données" / "entraîné 1.py")

    assert "mes données" in assert_same_as_python("link.py", cwd=folder).stdout


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbfprint('\xc3\xa9', '''\r\n''')\r\n",
        b"#!/bin/python\n# coding: latin-1\nprint('\xe9', '\\n')",
        b"print('\xc3\xa9', end=' ')\rprint('\\n')\r",
    ],
    ids=["bom-crlf", "coding-line", "cr"],
)
def test_a_script_is_decoded_as_python_decodes_it(source, tmp_path):
    (tmp_path / "script.py").write_bytes(source)

    assert run(tmp_path / "script.py") == "é \n\n"


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("raise SystemExit(3)", 3),
        ("raise SystemExit('why')", 1),
        (
            "def f():\n    1 / 0\ntry:\n    f()\nexcept Exception as e:\n    raise KeyError from e",
            1,
        ),
        ("def f(:\n", 1),
        ("import sys\nsys.excepthook = lambda *e: print(e[2].tb_lineno)\n[][0]", 1),
        ("def f(x: int): pass\nprint(f.__annotations__)", 0),
        (
            "import atexit, pickle\nclass A: pass\natexit.register(lambda: print(pickle.dumps(A)))",
            0,
        ),
    ],
)
def test_a_script_ends_as_it_would_under_python(source, status, tmp_path):
    (tmp_path / "script.py").write_text(source)

    assert assert_same_as_python(tmp_path / "script.py").returncode == status


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_the_process_by_its_signal(tmp_path):
    (tmp_path / "script.py").write_text("raise KeyboardInterrupt")

    assert assert_same_as_python(tmp_path / "script.py").returncode == -signal.SIGINT


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["absent.py"], 2, "absent.py': [Errno 2]"),
        ([], 2, "name a script"),
        (["-m", "absent"], 1, "No module named absent"),
    ],
)
def test_a_missing_program_gets_one_line(arguments, status, complaint):
    done = command("run", *arguments)

    assert done.returncode == status
    assert complaint in done.stderr
    assert done.stderr.count("\n") == 1


def test_strict_reaches_threads_and_children(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("""\
import multiprocessing, threading, torch

def overwrite():
    y = torch.ones(2, requires_grad=True).exp()
    y += 1
    try:
        y.sum().backward()
        print("works", flush=True)
    except RuntimeError:
        print("refused", flush=True)

if __name__ == "__main__":
    for kind in threading.Thread, multiprocessing.get_context("spawn").Process:
        worker = kind(target=overwrite)
        worker.start()
        worker.join()
""")

    assert run(script).split() == ["works", "works"]
    assert run("--strict", script).split() == ["refused", "refused"]


def test_version_is_glassgrads_own():
    import glassgrad

    assert command("--version").stdout == f"glassgrad {glassgrad.__version__}\n"
