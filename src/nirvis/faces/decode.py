"""Decode a picture to upright grey or RGB pixels, at the depth that it was saved with."""

import io
import warnings
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from nirvis.arrays import Array
from nirvis.errors import InputError
from nirvis.faces.source import Source

MAX_PIXELS = 120_000_000
_REDUCED_SIDE = 900
# Named, because some of Pillow's other readers start programs.
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "AVIF")

# MAX_PIXELS is the limit here, and lies between Pillow's warning and its error.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_pixels(source: Source, *, reduced: bool = False) -> tuple[Array, float]:
    """H×W or H×W×3 pixels, and how many times larger the whole picture is than they are.

    With `reduced`, a large JPEG is decoded at a fraction of its size, which is much quicker.
    """
    if isinstance(source.content, np.ndarray):
        return _plain(source, source.content), 1.0
    data = source.data()
    if not data:
        raise source.failure("unreadable", "the file is empty")
    try:
        pixels, scale = _decode(source, data, reduced)
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(source) from error
    except UnidentifiedImageError as error:
        raise source.failure("unreadable", "not a picture in a format that nirvis reads") from error
    except Exception as error:  # Decoders raise all sorts on damaged files.
        raise source.failure("unreadable", f"the picture is damaged ({error})") from error
    return _plain(source, pixels), scale


def _too_large(source: Source) -> InputError:
    return source.failure("too_large", f"more than the limit of {MAX_PIXELS // 10**6} megapixels")


def require_within_limit(source: Source, width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(source)


@cache
def _formats_with_heif() -> tuple[str, ...]:
    import pillow_heif

    pillow_heif.register_heif_opener()
    return (*_FORMATS, "HEIF")


def _decode(source: Source, data: bytes, reduced: bool) -> tuple[Array, float]:
    file = io.BytesIO(data)
    if data[:4] in (b"II*\0", b"MM\0*"):
        # Pillow doesn't even open deep colour or 64-bit TIFFs, so their tags are read apart.
        tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(8))
        file.seek(tags.next)
        tags.load(file)
        require_within_limit(source, tags[256], tags[257])
        if max(tags.get(258, [1])) > 8:
            return _decode_deep(data), 1.0
    image = Image.open(file, formats=_formats_with_heif() if data[4:8] == b"ftyp" else _FORMATS)
    require_within_limit(source, *image.size)
    if _is_deep(image, data):
        return _decode_deep(data), 1.0
    side = max(image.size)
    if reduced and side >= 2 * _REDUCED_SIDE:
        image.draft(None, tuple(n * _REDUCED_SIDE // side + 1 for n in image.size))  # type: ignore[arg-type]
    ImageOps.exif_transpose(image, in_place=True)
    plain = image if image.mode in ("L", "RGB", "F", "I", "I;16") else image.convert("RGBA")
    return np.asarray(plain), side / max(image.size)


def _is_deep(image: Image.Image, data: bytes) -> bool:
    if image.format == "PNG":
        return data[24] > 8  # The bit depth, at its fixed place in the header.
    return image.format == "PPM" and image.tile[0].codec_name != "raw"  # type: ignore[attr-defined]


def _decode_deep(data: bytes) -> Array:
    """Pillow keeps only the top 8 bits of deep colour, which leaves 2 of a 10-bit sensor's."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels is None:
        raise ValueError("its pixels can't be decoded")
    return pixels[..., ::-1] if pixels.ndim == 3 else pixels


def _plain(source: Source, pixels: Array) -> Array:
    """Drop alpha and repeated channels, and settle on a type that OpenCV takes."""
    layout_is_known = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not layout_is_known or pixels.size == 0 or pixels.dtype.kind not in "uif":
        raise source.failure(
            "unreadable",
            f"expected numbers as H×W or H×W×3, not {pixels.dtype} of shape {pixels.shape}",
        )
    require_within_limit(source, *pixels.shape[:2])
    if pixels.ndim == 3:
        pixels = pixels[..., 0] if pixels.shape[2] < 3 else pixels[..., :3]
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    pixels = np.ascontiguousarray(pixels)
    if pixels.ndim == 3 and not np.ptp(pixels[::16, ::16], axis=2).any():
        red, green, blue = cv2.split(pixels)
        if np.array_equal(red, green) and np.array_equal(red, blue):
            return red
    return pixels
