"""What `importlib.metadata` reports for `torch`. It is apart because that module loads slowly."""

from __future__ import annotations

import importlib.metadata
import os
from pathlib import Path

from glassgrad.compat.torch_version import __version__


class TorchDistribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        if filename != "METADATA":
            return None
        return f"Metadata-Version: 2.1\nName: torch\nVersion: {__version__}\n"

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parents[2] / path
