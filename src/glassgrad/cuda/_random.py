"""The GPU's random stream. Its state is on the host, so none of this starts the driver."""

from glassgrad._core.devices import DeviceLike
from glassgrad._core.tensor import Tensor
from glassgrad._functions.random.generators import cuda_generator


def manual_seed(seed: int) -> None:
    """Seed the GPU's stream, and leave the CPU's alone."""
    cuda_generator.manual_seed(int(seed))


def seed() -> None:
    """Seed the GPU's stream from the operating system."""
    cuda_generator.seed()


def initial_seed() -> int:
    """Return the latest seed of the GPU's stream."""
    return cuda_generator.initial_seed()


def get_rng_state(device: DeviceLike = "cuda") -> Tensor:
    """Return the state of the stream, which serves whichever GPU the process uses."""
    return cuda_generator.get_state()


def set_rng_state(new_state: Tensor, device: DeviceLike = "cuda") -> None:
    """Go on from a state that `get_rng_state` returned."""
    cuda_generator.set_state(new_state)
