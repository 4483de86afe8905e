"""Pretrained weights and models from the web, in the cache that PyTorch uses."""

from urllib.parse import urlparse as urlparse

from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad._namespace import publish as _publish
from glassgrad.hub._downloads import HASH_REGEX as HASH_REGEX
from glassgrad.hub._downloads import _get_torch_home as _get_torch_home
from glassgrad.hub._downloads import (
    download_url_to_file,
    get_dir,
    load_state_dict_from_url,
    set_dir,
)
from glassgrad.hub._downloads import tqdm as tqdm
from glassgrad.hub._repositories import help, list, load

__all__ = [
    "download_url_to_file",
    "get_dir",
    "help",
    "list",
    "load",
    "load_state_dict_from_url",
    "set_dir",
]

__getattr__ = _lazy_attributes(__name__)
_publish(globals())
