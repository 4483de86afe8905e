"""Running a user's program as `python` would, with `torch` resolving to glassgrad."""

from __future__ import annotations

import argparse
import builtins
import importlib.machinery
import io
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Literal, TypeAlias

from glassgrad import compat
from glassgrad._core import overriding

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

# What `Program.run` returns after Ctrl-C. No exit status is this large.
INTERRUPTED = 1 << 32


class UsageError(Exception):
    """A mistake on the command line. It is printed as one line, and the exit status is 2."""


def add_program_arguments(parser: argparse.ArgumentParser) -> None:
    """Take `SCRIPT`, `-m MODULE` or `-c CODE`. Every word after it belongs to the program."""
    kinds = parser.add_mutually_exclusive_group()
    for flag, kind, meaning in (("-m", "module", "a module's name"), ("-c", "code", "Python code")):
        kinds.add_argument(
            flag, dest="kind", action="store_const", const=kind, help=f"SCRIPT is {meaning}"
        )
    parser.add_argument(
        "program",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT [ARGS]",
        help="a file, a folder or zip file with a __main__.py, or - for standard input",
    )
    parser.set_defaults(kind="script")


def add_program_command(
    commands: Commands,
    name: str,
    summary: str,
    add_options: Callable[[argparse.ArgumentParser], None],
    execute: Callable[[argparse.Namespace], int],
) -> None:
    """Add a command that takes its own options, and then a program to watch."""
    parser = commands.add_parser(
        name, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False
    )
    add_options(parser)
    add_program_arguments(parser)
    parser.set_defaults(execute=execute)


def with_late_options(
    arguments: argparse.Namespace, add_options: Callable[[argparse.ArgumentParser], None]
) -> argparse.Namespace:
    """Also take a command's options from after the script, up to a `--`."""
    words = arguments.program
    if len(words) > 1 and words[0] != "--":
        end = words.index("--") if "--" in words else len(words)
        late = argparse.ArgumentParser("glassgrad", add_help=False, allow_abbrev=False)
        add_options(late)
        others = late.parse_known_args(words[1:end], arguments)[1]
        arguments.program = [words[0], *others, *words[end + 1 :]]
    return arguments


@dataclass(frozen=True)
class Program:
    """A script, a module or a string of code, and its arguments."""

    target: str
    arguments: tuple[str, ...] = ()
    kind: Literal["script", "module", "code"] = "script"

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Program:
        """The program that `add_program_arguments` parsed. A missing script is refused here."""
        words = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
        if not words:
            raise UsageError("name a script to run, or a module after -m")
        program = cls(words[0], tuple(words[1:]), arguments.kind)
        if program.kind == "script" and program.target != "-":
            try:
                os.stat(program.target)
            except OSError as error:
                raise program._unreadable(error) from None
            if program.target.lower().endswith(".ipynb"):
                # Python would take its JSON for a dict, and might succeed in doing nothing.
                raise UsageError(
                    f"{program.target!r} is a notebook. Call glassgrad.compat.install() in its "
                    "first cell, or export it with `jupyter nbconvert --to script`."
                )
        return program

    def run(self) -> int:
        """Run as `__main__`, and return the exit status, or `INTERRUPTED`.

        An uncaught exception is printed as Python prints it, with none of our frames.
        """
        main = ModuleType("__main__")
        vars(main).update(__builtins__=builtins, __loader__=importlib.machinery.BuiltinImporter)
        # It stays there afterwards: threads and exit handlers may still pickle its classes.
        sys.modules["__main__"] = main
        try:
            self._execute(main)
        except UsageError:
            raise
        except SystemExit as request:
            return _exit_status(request.code)
        except BaseException as error:
            _print_uncaught(error)
            return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
        return 0

    def _execute(self, main: ModuleType) -> None:
        if self.kind == "module":
            self._enter("-m", os.getcwd())
            _run_module(self.target, alter_argv=True)
        elif self.kind == "code":
            self._enter("-c", "")
            exec(compile(self.target, "<string>", "exec", dont_inherit=True), vars(main))
        elif self.target == "-":
            self._enter("-", "")
            main.__file__ = "<stdin>"
            exec(compile(sys.stdin.buffer.read(), "<stdin>", "exec", dont_inherit=True), vars(main))
        elif pkgutil.get_importer(self._path) is not None:
            self._enter(self.target, self._path, always=True)
            _run_module("__main__", alter_argv=False)
        else:
            self._execute_file(main)

    def _execute_file(self, main: ModuleType) -> None:
        path = self._path
        try:
            with io.open_code(path) as file:
                source = file.read()
        except OSError as error:
            raise self._unreadable(error) from None
        self._enter(self.target, os.path.dirname(os.path.realpath(path)))
        loader = importlib.machinery.SourceFileLoader("__main__", path)
        vars(main).update(__file__=path, __cached__=None, __loader__=loader)
        # Given bytes, `compile` handles byte-order marks, coding lines and line ends itself.
        code = pkgutil.read_code(io.BytesIO(source))
        if b"__torch_function__" in source:  # Its class may be no tensor, and so go unnoticed.
            overriding.protocol()
        exec(code or compile(source, path, "exec", dont_inherit=True), vars(main))

    def _enter(self, name: str, folder: str, *, always: bool = False) -> None:
        sys.argv[:] = [name, *self.arguments]
        if not sys.flags.safe_path:
            sys.path[0] = folder  # That entry was for the `glassgrad` command itself.
        elif always:
            sys.path.insert(0, folder)
        compat.install()

    @property
    def _path(self) -> str:
        return os.getcwd() if self.target == "." else os.path.join(os.getcwd(), self.target)

    def _unreadable(self, error: OSError) -> UsageError:
        return UsageError(f"can't open file {self._path!r}: [Errno {error.errno}] {error.strerror}")


def _run_module(name: str, *, alter_argv: bool) -> None:
    # The interpreter's own entry point for -m. `runpy.run_module` uses a temporary `__main__`.
    runpy._run_module_as_main(name, alter_argv)  # type: ignore[attr-defined]


def _exit_status(code: object) -> int:
    if code is None:
        return 0
    if isinstance(code, int):
        return int(code) if abs(code) < INTERRUPTED else 255
    print(code, file=sys.stderr)
    return 1


def _print_uncaught(error: BaseException) -> None:
    entry = error.__traceback__
    while entry is not None and entry.tb_frame.f_globals is globals():
        entry = entry.tb_next
    sys.excepthook(type(error), error.with_traceback(entry), entry)
