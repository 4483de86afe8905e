"""Training one model on several processes."""

from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad.nn.parallel.data_parallel import DataParallel
from glassgrad.nn.parallel.distributed import DistributedDataParallel

__all__ = ["DataParallel", "DistributedDataParallel"]

__getattr__ = _lazy_attributes(__name__)
