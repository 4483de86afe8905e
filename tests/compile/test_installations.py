"""`compile` tells NumPy's code from the user's, wherever it is installed."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from support.guarded import needs_compiler

import glassgrad as gg

CODE = """
import numpy, glassgrad as gg
function = gg.compile(lambda x: x.roll(1) * numpy.prod([2, 3]).item())
for _ in range(4):
    function(gg.ones(3, 3))
print(numpy.__file__, gg.debug.explain(function))
"""


@needs_compiler
def test_numpy_outside_site_packages(tmp_path):
    for folder in Path(np.__file__).parent.parent.glob("numpy*"):
        (tmp_path / folder.name).symlink_to(folder)
    paths = os.pathsep.join([str(tmp_path), str(Path(gg.__file__).parent.parent)])
    environment = os.environ | {"PYTHONPATH": paths}
    output = subprocess.check_output([sys.executable, "-c", CODE], env=environment, text=True)

    assert output.startswith(str(tmp_path)) and "2 replayed" in output, output
