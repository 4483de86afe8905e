"""`ops.image`: what `torchvision.io` calls to read and write pictures, through Pillow."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence

import glassgrad as gg
from glassgrad import library
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array

# Pillow's mode for each value of `ImageReadMode`.
_MODES = {0: None, 1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_PNG_BIT_DEPTH = 24


def _operator(function: Callable[..., Any]) -> Callable[..., Any]:
    library.custom_op(f"image::{function.__name__}", function, mutates_args=())
    return function


def _bytes(data: Tensor) -> bytes:
    if data.dtype != gg.uint8 or data.ndim != 1:
        raise RuntimeError(
            "Input tensor must be 1-dimensional and have uint8 data type, got "
            f"{data.dtype} with shape {list(data.shape)}"
        )
    contents: bytes = data.numpy().tobytes()
    return contents


def _tensor(contents: bytes) -> Tensor:
    return gg.from_numpy(np.frombuffer(bytearray(contents), np.uint8))


@contextlib.contextmanager
def _as_runtime_error(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise RuntimeError(f"{what}: {error}") from error


@_operator
def read_file(filename: str) -> Tensor:
    with _as_runtime_error("Cannot read the file"):
        contents = Path(filename).read_bytes()
    if not contents:
        raise RuntimeError(f"Expected a non empty file, but {filename} is empty")
    return _tensor(contents)


@_operator
def write_file(filename: str, data: Tensor) -> None:
    with _as_runtime_error("Error opening output file"):
        Path(filename).write_bytes(_bytes(data))


def _pixels(image: Any, mode: str | None, upright: bool) -> Array:
    if image.format == "GIF":
        frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(image)]
        return np.stack(frames) if len(frames) > 1 else frames[0]
    if image.format in ("JPEG", "MPO"):
        if mode in ("LA", "RGBA"):
            raise RuntimeError("The provided mode is not supported for JPEG files")
        image.draft(mode, None)  # Grey is then the stored brightness, not one computed from RGB.
    image = ImageOps.exif_transpose(image) if upright else image
    mode = mode or ("L" if image.mode == "1" else image.mode)
    pixels = np.atleast_3d(np.array(image if mode == image.mode else image.convert(mode)))
    return 255 - pixels if mode == "CMYK" else pixels


def _deep_pixels(image: Any, mode: str | None, upright: bool) -> Array:
    if image.mode != "I;16":
        raise NotImplementedError("glassgrad decodes a 16-bit PNG only if it is plain greyscale.")
    grey = np.array(ImageOps.exif_transpose(image) if upright else image, np.uint16)
    opaque = np.full_like(grey, 0xFFFF)
    return np.stack([opaque if band == "A" else grey for band in mode or "L"], -1)


def _decode(data: Tensor, formats: list[str], mode: int = 0, upright: bool = False) -> Tensor:
    contents = _bytes(data)
    with _as_runtime_error(f"Unsupported image file. Expected a whole {' or '.join(formats)}"):
        with Image.open(io.BytesIO(contents), formats=formats) as image:
            is_deep = image.format == "PNG" and contents[_PNG_BIT_DEPTH] == 16
            pixels = (_deep_pixels if is_deep else _pixels)(image, _MODES[mode], upright)
    return gg.from_numpy(np.asarray(pixels)).movedim(-1, -3)


@_operator
def decode_image(data: Tensor, mode: int, apply_exif_orientation: bool = False) -> Tensor:
    return _decode(data, ["JPEG", "PNG", "WEBP", "GIF"], mode, apply_exif_orientation)


@_operator
def decode_jpeg(data: Tensor, mode: int, apply_exif_orientation: bool = False) -> Tensor:
    return _decode(data, ["JPEG"], mode, apply_exif_orientation)


@_operator
def decode_png(data: Tensor, mode: int, apply_exif_orientation: bool = False) -> Tensor:
    return _decode(data, ["PNG"], mode, apply_exif_orientation)


@_operator
def decode_webp(data: Tensor, mode: int) -> Tensor:
    return _decode(data, ["WEBP"], mode)


@_operator
def decode_gif(data: Tensor) -> Tensor:
    return _decode(data, ["GIF"])


def _encode(data: Tensor, format: str, **options: int) -> Tensor:
    if data.dtype != gg.uint8:
        raise RuntimeError(f"Input tensor dtype should be uint8, got {data.dtype}")
    if data.ndim != 3:
        raise RuntimeError(f"Input data should be a 3-dimensional tensor, got {list(data.shape)}")
    if len(data) not in (1, 3):
        raise RuntimeError(f"The number of channels should be 1 or 3, got: {len(data)}")
    file = io.BytesIO()
    Image.fromarray(data.permute(1, 2, 0).squeeze(2).numpy()).save(file, format, **options)
    return _tensor(file.getvalue())


@_operator
def encode_jpeg(data: Tensor, quality: int) -> Tensor:
    return _encode(data, "JPEG", quality=quality)


@_operator
def encode_png(data: Tensor, compression_level: int) -> Tensor:
    if not 0 <= compression_level <= 9:
        raise RuntimeError("Compression level should be between 0 and 9")
    return _encode(data, "PNG", compress_level=compression_level)
