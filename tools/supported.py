"""Write docs/supported.md, the list of public names. With --check, only say if it is stale."""

from __future__ import annotations

import argparse
import functools
import itertools
import sys
from pathlib import Path
from types import FunctionType, ModuleType

import glassgrad
from glassgrad import _placeholders

PAGE = Path(__file__).parents[1] / "docs" / "supported.md"
INTRODUCTION = """\
# Supported names

<!-- Written by `make generate`. Do not edit. -->

Under `glassgrad run`, each of these is also found under `torch`. `glassgrad check PATH` lists the
names in a program that are not here. [Compatibility](compatibility.md) says which of them have no
work to do.
"""
PLACEHOLDERS = """
## Placeholders

These are not supported. They exist only so that [libraries](libraries.md#placeholders) can be
imported.

| Namespace | Names |
|---|---|
"""
NAMESPACES = """
    Tensor autograd autograd.forward_ad autograd.function autograd.functional autograd.graph
    nn nn.Module nn.functional nn.init nn.parallel nn.utils nn.utils.rnn
    optim optim.lr_scheduler optim.swa_utils linalg fft special func distributions
    utils.checkpoint utils.data utils.tensorboard serialization testing cuda distributed
    hub library
    distributed.nn.functional accelerator amp backends compiler jit profiler
""".split()
LONGEST_LINE = 60  # names; a larger namespace gets a line for each initial


def public_names(namespace: object) -> list[str]:
    names = getattr(namespace, "__all__", None) or dir(namespace)
    return sorted((name for name in names if not name.startswith("_")), key=str.casefold)


def is_listed(value: object) -> bool:
    only_raises = isinstance(value, FunctionType) and "NoReturn" in value.__annotations__.values()
    return not (only_raises or isinstance(value, ModuleType))


def section(title: str, namespace: object) -> str:
    names = [
        name
        for name in public_names(namespace)
        if title == "backends" or is_listed(getattr(namespace, name))
    ]
    by_initial = len(names) > LONGEST_LINE
    groups = itertools.groupby(names, lambda name: name[0].casefold() if by_initial else "")
    lines = ("- " + " ".join(f"`{name}`" for name in group) + "\n" for _, group in groups)
    return f"\n## `{title}` ({len(names)})\n\n{''.join(lines)}"


def placeholder_row(module: str) -> str:
    names = sorted(name for names in _placeholders.TABLE[module].values() for name in names.split())
    return f"| `{module or 'glassgrad'}` | {' '.join(f'`{name}`' for name in names)} |\n"


def render() -> str:
    sections = [section("glassgrad", glassgrad)]
    for path in NAMESPACES:
        sections.append(section(path, functools.reduce(getattr, path.split("."), glassgrad)))
    placeholders = map(placeholder_row, sorted(_placeholders.TABLE))
    return "".join([INTRODUCTION, *sections, PLACEHOLDERS, *placeholders])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        PAGE.write_text(render(), encoding="utf-8")
    elif not PAGE.exists() or PAGE.read_text(encoding="utf-8") != render():
        sys.exit("docs/supported.md is out of date: run `make generate`")


if __name__ == "__main__":
    main()
