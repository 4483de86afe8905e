"""The `torch` that a child process finds: `compat.install()` puts this folder on PYTHONPATH."""

import sys

from glassgrad import compat

if __name__ == "__main__":  # `python -m torch` is `python -m glassgrad`.
    from glassgrad.cli import main

    sys.exit(main())
del sys.modules[__name__]
compat.install()
