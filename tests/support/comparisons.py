"""Comparing a library's jobs under glassgrad and under PyTorch.

A program defines one function `use_NAME` for each job, and ends with `report(globals())`. Each
returns tensors, arrays, numbers and text, in any nesting. In a test, `Comparison(PROGRAM, *NAMES)`
runs the program once on each side, with gradient warnings as errors, and `check(NAME)` compares.
"""

import functools
import json
import sys
import traceback
from collections.abc import Mapping

import numpy as np


def _plain(value):
    if hasattr(value, "shape") and hasattr(value, "tolist"):
        return {"dtype": str(value.dtype), "values": value.tolist()}
    return dict(value) if isinstance(value, Mapping) else list(value)


def report(namespace):
    """Run the jobs that the command line names, or all, and print their results on one line."""
    import torch

    results = {"on glassgrad": "glassgrad" in torch.__version__}
    for name in sys.argv[1:] or [name[4:] for name in namespace if name.startswith("use_")]:
        torch.manual_seed(0)
        try:
            results[name] = {
                "result": json.loads(json.dumps(namespace[f"use_{name}"](), default=_plain))
            }
        except Exception:
            results[name] = {"error": traceback.format_exc()}
    print(f"\n{json.dumps(results)}")


def assert_same(ours, theirs, rtol, atol, where):
    if isinstance(theirs, dict) and theirs.keys() == {"dtype", "values"}:
        assert ours["dtype"] == theirs["dtype"], where
        np.testing.assert_allclose(
            ours["values"], theirs["values"], rtol, atol, err_msg=where, strict=True
        )
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), where
        for key in theirs:
            assert_same(ours[key], theirs[key], rtol, atol, f"{where}[{key!r}]")
    elif isinstance(theirs, list):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, rtol, atol, f"{where}[{index}]")
    elif isinstance(theirs, float):
        np.testing.assert_allclose(ours, theirs, rtol, atol, err_msg=where)
    else:
        assert ours == theirs, where


class Comparison:
    def __init__(self, program, *names):
        self.arguments = (program, *names)

    @functools.cached_property
    def sides(self):
        # Not at the top: that would import glassgrad into the program on PyTorch's side.
        from support.programs import ROOT, python, run_quietly

        start = (
            f"import runpy, sys; sys.path.append({str(ROOT / 'tests')!r}); del sys.argv[0]; "
            "runpy.run_path(sys.argv[0], run_name='__main__')"
        )
        arguments = ("-c", start, *self.arguments)
        outputs = run_quietly(*arguments), python(*arguments, check=True).stdout
        ours, theirs = (json.loads(output.splitlines()[-1]) for output in outputs)
        assert ours["on glassgrad"] and not theirs["on glassgrad"]
        return ours, theirs

    def check(self, name, rtol=1e-4, atol=1e-5):
        ours, theirs = (side[name] for side in self.sides)
        for side in (theirs, ours):
            assert "error" not in side, side["error"]
        assert_same(ours["result"], theirs["result"], rtol, atol, name)
