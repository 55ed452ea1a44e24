"""From a file to its pixels and its signature."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from scipy.spatial.distance import cdist

from dubio.features._pixels import ABSENT, DAMAGED, TOO_LARGE, read_picture, signature, thumbnail


@pytest.mark.parametrize(
    ("suffix", "form"),
    [
        ("jpg", lambda grey: grey),
        ("jpg", lambda grey: grey.convert("CMYK")),
        ("webp", lambda grey: grey.convert("RGB")),
        ("png", lambda grey: grey.convert("LA")),
        ("png", lambda grey: grey.convert("P")),
        ("png", lambda grey: Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)),
        ("tif", lambda grey: Image.fromarray((np.asarray(grey).astype(np.uint16) * 257).astype(">u2"))),
        ("tif", lambda grey: Image.fromarray(np.asarray(grey) / np.float32(255))),
    ],
)
def test_every_form_gives_the_same_pixels(tmp_path, suffix, form):
    grey = Image.linear_gradient("L")
    form(grey).save(tmp_path / f"a.{suffix}")
    found = np.asarray(read_picture(str(tmp_path / f"a.{suffix}"), 224), float)
    assert np.abs(found - np.asarray(grey.convert("RGB"))).mean() < 1.5


def test_twelve_bits_in_sixteen_are_not_black(tmp_path):
    Image.fromarray(np.arange(4096, dtype=np.uint16).reshape(64, 64)).save(tmp_path / "a.png")
    assert np.asarray(read_picture(str(tmp_path / "a.png"), 224)).max() > 120


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_nothing_shows(tmp_path, ink):
    pixels = np.full((8, 8, 4), ink, np.uint8)
    pixels[..., 3] = 255 * np.eye(8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    found = np.asarray(read_picture(str(tmp_path / "a.png"), 224))[..., 0]
    assert np.array_equal(found, np.where(np.eye(8), ink, 255 - ink))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_picture_is_turned_as_its_exif_says(tmp_path, draw, suffix):
    upright, exif = draw("across", 0).crop((0, 0, 64, 40)), Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "a private camera"
    upright.transpose(Image.ROTATE_90).save(path := tmp_path / f"a.{suffix}", exif=exif)
    assert np.abs(np.asarray(read_picture(str(path), 224), float) - np.asarray(upright)).mean() < 5
    small = thumbnail(str(path), 32)
    assert Image.open(io.BytesIO(small)).size == (32, 20)
    assert b"private" not in small


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [9000, 12_000, 60_000])
def test_a_huge_picture_is_refused_by_its_header(tmp_path, side):
    Image.new("L", (1, 1)).save(saved := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + saved.getvalue()[24:29]
    forged = saved.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + saved.getvalue()[33:]
    (tmp_path / "a.png").write_bytes(forged)
    assert read_picture(str(tmp_path / "a.png"), 224) == TOO_LARGE


def test_what_is_no_picture_gives_its_fault(tmp_path, draw):
    draw("down", 0).save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:800])
    (tmp_path / "page.jpg").write_text("<html>Not found</html>")
    faults = [read_picture(str(tmp_path / name), 224) for name in ("cut.jpg", "page.jpg", "none.jpg", ".")]
    assert faults == [DAMAGED, DAMAGED, ABSENT, ABSENT]
    assert thumbnail(str(tmp_path / "cut.jpg")) is None


def test_a_retouched_copy_has_nearly_its_originals_signature(draw):
    pictures, copies = [draw("down", seed) for seed in range(40)], []
    for seed, picture in enumerate(pictures):
        lighter = ImageEnhance.Brightness(picture.resize((40 + 3 * seed, 90))).enhance(0.9 + seed / 200)
        lighter.save(saved := io.BytesIO(), "JPEG", quality=60)
        copies.append(Image.open(saved))
    distances = cdist(*([*map(signature, some)] for some in (pictures, copies)))
    assert 3 * np.diag(distances).max() < distances[~np.eye(40, dtype=bool)].min()
    assert (
        np.linalg.norm(
            signature(Image.new("RGB", (9, 9), "red")) - signature(Image.new("RGB", (9, 9), "blue"))
        )
        > 0.5
    )
