"""The operators behind `torchvision.io`. They need Pillow, which only this environment has."""

import io

import numpy as np
import pytest
from PIL import Image

import glassgrad as gg

gg.ops.load_library("torchvision/image.so")
ops = gg.ops.image
UNCHANGED, GRAY, GRAY_ALPHA, RGB, RGB_ALPHA = range(5)
PIXELS = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype="u1")


def encoded(pixels, format, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), format, **options)
    return gg.tensor(list(file.getvalue()), dtype=gg.uint8)


def test_a_png_survives_a_file(tmp_path):
    image, path = gg.from_numpy(PIXELS).permute(2, 0, 1), str(tmp_path / "été.png")
    ops.write_file(path, ops.encode_png(image, 6))
    data = ops.read_file(path)

    assert ops.decode_image(data, UNCHANGED).equal(image)
    assert [len(ops.decode_png(data, mode)) for mode in range(5)] == [3, 1, 2, 3, 4]


def test_a_jpeg_is_turned_upright_only_on_request():
    exif = Image.Exif()
    exif[0x0112] = 6
    data = encoded(PIXELS, "JPEG", exif=exif)

    assert ops.decode_jpeg(data, RGB, True).equal(ops.decode_jpeg(data, RGB).rot90(-1, (1, 2)))
    assert ops.decode_jpeg(data, GRAY).shape == (1, 5, 7)


def test_a_flat_jpeg_keeps_its_value():
    image = gg.full((1, 8, 8), 77, dtype=gg.uint8)

    assert ops.decode_jpeg(ops.encode_jpeg(image, 100), UNCHANGED).equal(image)


def test_animations_webp_and_deep_grey():
    frames = encoded(PIXELS, "GIF", save_all=True, append_images=[Image.fromarray(~PIXELS)])
    deep = PIXELS[..., 0].astype("u2") * 200

    assert ops.decode_gif(frames)[1].permute(1, 2, 0).tolist() == (~PIXELS).tolist()
    webp = ops.decode_webp(encoded(PIXELS, "WEBP", lossless=True), UNCHANGED)
    assert webp.permute(1, 2, 0).tolist() == PIXELS.tolist()
    assert ops.decode_image(encoded(deep, "PNG"), UNCHANGED).tolist() == [deep.tolist()]


@pytest.mark.parametrize("data", [encoded(PIXELS, "PNG")[:70], encoded(PIXELS, "BMP")])
def test_a_cut_or_unknown_file_raises(data):
    with pytest.raises(RuntimeError, match="Unsupported image file"):
        ops.decode_image(data, UNCHANGED)
