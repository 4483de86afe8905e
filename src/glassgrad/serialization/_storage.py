"""What stands for `torch.storage`."""

import io
from typing import Any

from glassgrad._tensor.memory import TypedStorage as TypedStorage
from glassgrad._tensor.memory import UntypedStorage as UntypedStorage
from glassgrad.serialization._load import load


def _load_from_bytes(data: bytes) -> Any:
    """A plain pickle of one of PyTorch's tensors holds its storage as a checkpoint."""
    return load(io.BytesIO(data))
