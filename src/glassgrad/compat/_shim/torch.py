"""The `torch` that a child process finds: `compat.install()` puts this folder on PYTHONPATH."""

import sys

from glassgrad import compat

del sys.modules[__name__]
compat.install()
