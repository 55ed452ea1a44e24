"""A picture file's pixels as a viewer shows them, and the small forms of them that dubio needs."""

import io
import warnings
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
from scipy.fft import dctn

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif")
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF")  # some of Pillow's others start programs
MOST_PIXELS = 80_000_000
SIGNATURE_SIDE, FREQUENCIES = 32, 6
SIGNATURE_WIDTH = FREQUENCIES**2 + 2
_OPENING = Lock()  # threads share the filters of warnings

ABSENT = "there is no such file"
TOO_LARGE = f"the limit is {MOST_PIXELS // 10**6} million pixels"
DAMAGED = "the file is damaged, or is not a JPEG, PNG, TIFF, WebP, BMP or GIF picture"


def read_picture(path: str, side: int) -> "Image | str":
    """The picture, upright and in 8-bit RGB, or why it cannot be had. It may be shrunk towards ``side``."""
    from PIL import Image, ImageOps

    try:
        if not Path(path).is_file():
            return ABSENT
        with _OPENING, warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture = Image.open(path, formats=FORMATS)
        with picture:
            if picture.width * picture.height > MOST_PIXELS:
                return TOO_LARGE
            picture.draft(None, (2 * side, 2 * side))  # a JPEG decodes much faster at a fraction of its size
            ImageOps.exif_transpose(picture, in_place=True)
            return _as_rgb(picture)
    except Image.DecompressionBombError:
        return TOO_LARGE
    except PermissionError:
        return "permission was denied"
    except MemoryError:
        raise
    except Exception:  # each decoder has errors of its own
        return DAMAGED


def resized(picture: "Image", side: int) -> "Image":
    """The whole picture as a square. Cropping could lose what its label is about."""
    from PIL.Image import Resampling

    return picture.resize((side, side), Resampling.BICUBIC, reducing_gap=3)


def signature(picture: "Image") -> np.ndarray:
    """What resizing and re-encoding leave alone: the coarse pattern of brightness, and the mean colour.

    The pattern is the lowest terms of the cosine transform, as in a perceptual hash. They fall off with
    frequency in natural pictures, so each is weighted by its own before they are scaled to unit length.
    """
    pixels = np.asarray(resized(picture, SIGNATURE_SIDE).convert("YCbCr")) / 255
    terms = dctn(pixels[..., 0], norm="ortho")[:FREQUENCIES, :FREQUENCIES]
    pattern = (terms * np.hypot(*np.indices(terms.shape))).ravel()[1:]
    return np.append(pattern / max(np.linalg.norm(pattern), 1e-3), pixels.mean(axis=(0, 1)))


def thumbnail(path: str, side: int = 128) -> bytes | None:
    """A JPEG that fits a square of that side and holds no metadata, or None if the file cannot be read."""
    if isinstance(picture := read_picture(path, side), str):
        return None
    picture.thumbnail((side, side))
    picture.info.clear()
    picture.save(saved := io.BytesIO(), "JPEG", quality=75, optimize=True)
    return saved.getvalue()


def _as_rgb(picture: "Image") -> "Image":
    from PIL import Image

    if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        values = np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)
        values -= min(values.min(), 0)
        white = float(values.max()) or 1
        if picture.mode.startswith("I;16"):  # a camera may fill only 10 or 12 of the bits
            white = min(2 * white, 2**16 - 1)
        picture = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        shades = picture.convert("L").histogram(picture.getchannel("A"))
        background = "white" if any(shades[:240]) else "black"  # so that a white drawing shows
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, background), picture)
    return picture.convert("RGB")
