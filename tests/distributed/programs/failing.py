"""Rank 1 goes wrong in the way that the first argument names, while rank 0 needs it."""

import os
import signal
import sys
import threading
import time
from datetime import timedelta

import glassgrad as gg
from glassgrad import distributed as dist

how = sys.argv[1]
if how == "never joins" and os.environ["RANK"] == "1":
    sys.exit()
if how == "raises early" and os.environ["RANK"] == "1":
    raise KeyError("no such file")
dist.init_process_group()
print(f"rank {dist.get_rank()} has started")
dist.barrier()
if dist.get_rank() == 0:
    if how == "exits":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(600)
    elif how == "never sends":
        dist.recv(gg.ones(1), src=1)
    elif how == "stalls":
        dist.barrier(timeout=timedelta(seconds=0.2))
    else:
        dist.all_reduce(gg.ones(1))
elif how == "raises":
    threading.Thread(target=time.sleep, args=(600,)).start()
    try:
        raise KeyError("no such file")
    finally:
        dist.destroy_process_group()
elif how == "is killed":
    os.kill(os.getpid(), signal.SIGKILL)
elif how == "exits":
    sys.exit(3)
elif how == "vanishes":
    os._exit(0)
elif how == "stalls":
    time.sleep(600)
