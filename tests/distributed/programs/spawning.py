"""A program that starts its own two ranks, in the way that the first argument names."""

import os
import signal
import sys

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def train(rank, how):
    os.environ.update(MASTER_ADDR="localhost", MASTER_PORT=str(os.getppid()))
    dist.init_process_group("gloo", rank=rank, world_size=2)
    layer = torch.nn.Linear(1, 1)
    model = torch.nn.parallel.DistributedDataParallel(layer)
    model(torch.tensor([1.0 + 2 * rank])).backward()
    if rank == 0:
        print(layer.weight.grad.item())
    dist.barrier()
    if rank == 1 and how == "raises":
        raise KeyError("no such file")
    if rank == 1 and how == "Process is killed":
        os.kill(os.getpid(), signal.SIGKILL)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    how = sys.argv[1]
    if how.startswith("Process"):
        processes = [mp.get_context("fork").Process(target=train, args=(r, how)) for r in range(2)]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
        sys.exit(processes[0].exitcode)
    mp.spawn(train, (how,), nprocs=2)
