"""The pytest plugin under which `tools.released` runs a release's tests."""

import tomllib
from pathlib import Path

import pytest

GROUPS = tomllib.loads(Path(__file__).with_name("excepted.toml").read_text(encoding="utf-8"))
EXCEPTED = {f"tests/{test}": row for row in GROUPS.values() for test in row["tests"]}


class Private:
    """Stands for a name from a private module, and skips the test or the file that uses it."""

    def __init__(self, module):
        vars(self)["module"] = module

    def skip(self, *args, **kwargs):
        pytest.skip(f"uses {self.module}", allow_module_level=True)

    def __getattr__(self, name):
        # pytest looks for tests and fixtures among a module's globals.
        if name.startswith("_"):
            raise AttributeError(name)
        self.skip()

    __call__ = __setattr__ = __iter__ = __getitem__ = skip


def pytest_collection_modifyitems(items):
    for item in items:
        if row := EXCEPTED.get(item.nodeid) or EXCEPTED.get(item.nodeid.partition("[")[0]):
            item.add_marker(pytest.mark.xfail(reason=row["why"], strict=not row.get("sometimes")))
