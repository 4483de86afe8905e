"""`torch.utils.model_zoo`, the older home of `hub.load_state_dict_from_url`."""

from glassgrad.hub import load_state_dict_from_url as load_url
from glassgrad.hub import tqdm as tqdm

__all__ = ["load_url"]
