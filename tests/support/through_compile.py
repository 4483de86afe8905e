"""A pytest plugin that compiles each test, and calls it until it would be replayed."""

import pytest

import glassgrad as gg

# A call learns the lines, a second is captured, and two may be replayed.
CALLS = 4


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    fixtures = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
    compiled = gg.compile(pyfuncitem.obj)
    for _ in range(CALLS):
        compiled(**fixtures)
    if compiled._compiled.hits:  # A report's properties come back from other processes.
        pyfuncitem.user_properties.append(("replayed", True))
    return True


def pytest_terminal_summary(terminalreporter):
    passed = terminalreporter.stats.get("passed", [])
    replayed = [report for report in passed if ("replayed", True) in report.user_properties]
    terminalreporter.write_line(f"{len(replayed)} tests were replayed from tapes")
