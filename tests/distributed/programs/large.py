"""Messages of over 2 GiB, and more groups than MPICH can hold at once."""

import torch
import torch.distributed as dist
from harness import run_checks


def check_a_model_of_two_gibibytes(rank, size):
    model = torch.nn.ParameterList(torch.full((2**24,), float(rank)) for _ in range(33))
    torch.nn.parallel.DistributedDataParallel(model)
    assert not any(parameter.any() for parameter in model)


def check_a_message_of_two_gibibytes(rank, size):
    tensor = torch.full((2**29 + 1,), float(rank))
    dist.send(tensor, 0) if rank else dist.recv(tensor, 1)
    assert tensor.min() == 1


def check_groups_can_be_made_without_end(rank, size):
    for _ in range(2100):
        dist.destroy_process_group(dist.new_group())


if __name__ == "__main__":
    run_checks(dict(globals()))
