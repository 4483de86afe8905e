"""A pytest plugin that compiles each test, and calls it until it would be replayed."""

import pytest

import glassgrad as gg

# A call learns the lines, a second is captured, and two may be replayed.
CALLS = 4
replayed = []


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    fixtures = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
    compiled = gg.compile(pyfuncitem.obj)
    for _ in range(CALLS):
        compiled(**fixtures)
    if compiled._compiled.hits:
        replayed.append(pyfuncitem.nodeid)
    return True


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"{len(replayed)} tests were replayed from tapes")
