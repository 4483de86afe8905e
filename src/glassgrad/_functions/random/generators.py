"""Random number generators, and the seed and state of the default one."""

from __future__ import annotations

import operator
import os
from typing import Any

from glassgrad._core import devices, dtypes
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import public
from glassgrad._kernels.random import STATE_BYTES, Stream
from glassgrad._table.generated.random import reseed, restore_stream, stream_state

# PyTorch's seed for a `Generator()` that nobody seeds.
_UNSEEDED = 67280421310721


class Generator:
    """A random stream. With the same seed, it gives the numbers that PyTorch gives on a CPU."""

    def __init__(self, device: devices.DeviceLike = "cpu") -> None:
        devices.backend_for(device)
        self._device = devices.device("cpu" if device is None else device)
        self._stream = Stream(_UNSEEDED)

    @property
    def device(self) -> devices.device:
        return self._device

    def manual_seed(self, seed: int) -> Generator:
        """Start again from `seed`, which fits in 64 bits, signed or not."""
        if isinstance(seed, bool) or not hasattr(seed, "__index__"):
            raise RuntimeError(f"manual_seed expected a long, but got {type(seed).__name__}")
        seed = operator.index(seed)
        if not -(2**63) <= seed < 2**64:
            raise ValueError(f"Overflow when unpacking long long: the seed {seed} exceeds 64 bits")
        reseed(seed % 2**64, self._stream)
        return self

    def seed(self) -> int:
        """Start again from a seed that the operating system supplies, and return it."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        """Return the latest seed."""
        return self._stream.seed

    def get_state(self) -> Tensor:
        """Return the state as bytes, which PyTorch's generators accept too."""
        return stream_state(self._stream, devices.CPU)

    def set_state(self, new_state: Tensor) -> Generator:
        """Go on from a state that `get_state` returned, here or in PyTorch."""
        if not isinstance(new_state, Tensor) or new_state.dtype is not dtypes.uint8:
            raise TypeError("RNG state must be a torch.ByteTensor")
        if new_state.numel() != STATE_BYTES:
            raise RuntimeError(
                f"Expected a CPUGeneratorImplState of size {STATE_BYTES} but found the input RNG "
                f"state size to be {new_state.numel()}"
            )
        restore_stream(new_state.cpu(), self._stream)
        return self

    def clone_state(self) -> Generator:
        """Return a new generator that goes on from where this one is."""
        return Generator(self._device).set_state(self.get_state())

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self._device,), (self.initial_seed(), None, self.get_state())

    def __setstate__(self, state: tuple[int, None, Tensor]) -> None:
        self.set_state(state[2])


default_generator = Generator()
default_generator.seed()
# Made as if for the CPU, since asking for a GPU would start its driver.
cuda_generator = Generator()
cuda_generator._device = devices.device("cuda")
cuda_generator.seed()


def stream_of(generator: Generator | None, target: Tensor | None = None) -> Stream:
    """The stream of `generator`, or the default one for the device of `target`."""
    if generator is None:
        on_gpu = devices.gpu.is_used and target is not None and target.is_cuda
        return (cuda_generator if on_gpu else default_generator)._stream
    if not isinstance(generator, Generator):
        raise TypeError(
            f"argument 'generator' must be torch.Generator, not {type(generator).__name__}"
        )
    return generator._stream


@public
def manual_seed(seed: int) -> Generator:
    """Seed the default generators of the CPU and the GPU, and return the CPU's.

    >>> _ = manual_seed(0)
    >>> rand(2)
    tensor([0.4963, 0.7682])
    """
    cuda_generator.manual_seed(int(seed))
    return default_generator.manual_seed(int(seed))


@public
def seed() -> int:
    """Seed the default generator from the operating system, and return the seed."""
    return manual_seed(default_generator.seed()).initial_seed()


@public
def initial_seed() -> int:
    """Return the default generator's latest seed."""
    return default_generator.initial_seed()


@public
def get_rng_state() -> Tensor:
    """Return the default generator's state."""
    return default_generator.get_state()


@public
def set_rng_state(new_state: Tensor) -> None:
    """Give the default generator a state that `get_rng_state` returned."""
    default_generator.set_state(new_state)
