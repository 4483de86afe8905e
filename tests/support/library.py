"""`torch`, for tests that state behaviour which both libraries have.

It is glassgrad, except when `tests/parity/test_autograd.py` runs those tests on PyTorch.
"""

import contextlib
import importlib
import os

torch = importlib.import_module(os.environ.get("GLASSGRAD_TEST_LIBRARY", "glassgrad"))
strict = getattr(torch.autograd, "strict", contextlib.nullcontext)
