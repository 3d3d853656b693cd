"""Decode a picture to upright grey or RGB pixels, at the depth that it was saved with."""

import io

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from nirvis.arrays import Array
from nirvis.errors import InputError
from nirvis.faces.source import Source

MAX_PIXELS = 120_000_000
_REDUCED_SIDE = 900
# EXIF's orientations, as quarter turns to the left after any mirroring.
_ORIENTATIONS = {
    2: (0, True),
    3: (2, False),
    4: (2, True),
    5: (1, True),
    6: (3, False),
    7: (3, True),
    8: (1, False),
}
# Named, because some of Pillow's other readers start programs.
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "AVIF")


def read_pixels(source: Source, *, reduced: bool = False) -> tuple[Array, float]:
    """H×W or H×W×3 pixels, and how many times larger the whole picture is than they are.

    With `reduced`, a large JPEG is decoded at a fraction of its size, which is much quicker.
    """
    if isinstance(source.content, np.ndarray):
        return _plain(source, source.content), 1.0
    try:
        if isinstance(source.content, Image.Image):
            require_within_limit(source, *source.content.size)
            pixels, scale = _as_array(ImageOps.exif_transpose(source.content)), 1.0
        elif data := source.data():
            pixels, scale = _decode(source, data, reduced)
        else:
            raise source.failure("unreadable", "the file is empty")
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


def _opened(data: bytes) -> Image.Image:
    file = io.BytesIO(data)
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        if data[4:8] != b"ftyp":
            raise
    # Not through `register_heif_opener`, which would change Pillow for the whole program.
    from pillow_heif import HeifImageFile, is_supported

    if not is_supported(data):
        raise UnidentifiedImageError
    image: Image.Image = HeifImageFile(io.BytesIO(data))
    return image


def _decode(source: Source, data: bytes, reduced: bool) -> tuple[Array, float]:
    if data[:2] in (b"II", b"MM") and (deep := _deep_tiff(source, io.BytesIO(data))) is not None:
        return deep, 1.0
    image = _opened(data)
    require_within_limit(source, *image.size)
    if _is_deep(image, data):
        return _decode_deep(data), 1.0
    side = max(image.size)
    if reduced and side >= 2 * _REDUCED_SIDE:
        image.draft(None, tuple(n * _REDUCED_SIDE // side + 1 for n in image.size))  # type: ignore[arg-type]
    ImageOps.exif_transpose(image, in_place=True)
    return _as_array(image), side / max(image.size)


def _as_array(image: Image.Image) -> Array:
    is_plain = image.mode in ("L", "RGB", "F") or image.mode.startswith("I")
    is_keyed = "transparency" in image.info and image.mode in ("L", "RGB")
    return np.asarray(image if is_plain and not is_keyed else image.convert("RGBA"))


def _deep_tiff(source: Source, file: io.BytesIO) -> Array | None:
    """Pillow keeps 8 bits of deep colour, and OpenCV misreads some layouts. None if not deep."""
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        require_within_limit(source, page.imagewidth, page.imagelength * page.imagedepth)
        if np.max(page.bitspersample) <= 8:
            return None
        if page.samplesperpixel > 4 or page.photometric not in (0, 1, 2):
            raise ValueError("it is neither grey nor RGB")
        pixels = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, -1)
        pixels = pixels.reshape(page.imagelength, page.imagewidth, -1)
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            pixels[..., 0] = np.nanmax(pixels[..., 0]) - pixels[..., 0]
        turns, is_mirrored = _ORIENTATIONS.get(page.tags.valueof(274), (0, False))
    return np.rot90(pixels[:, ::-1] if is_mirrored else pixels, turns)


def _is_deep(image: Image.Image, data: bytes) -> bool:
    if image.format == "PNG":
        return data[24] > 8  # The bit depth, at its fixed place in the header.
    return image.format == "PPM" and image.tile[0].codec_name != "raw"  # type: ignore[attr-defined]


def _decode_deep(data: bytes) -> Array:
    """Pillow keeps only the top 8 bits of deep colour, which leaves 2 of a 10-bit sensor's."""
    has_alpha = data[1:4] == b"PNG" and data[25] & 4  # Only the other way follows EXIF rotation.
    how = cv2.IMREAD_UNCHANGED if has_alpha else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), how)
    if pixels is None:
        raise ValueError("its pixels can't be decoded")
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.ndim == 3 else pixels


def _over_grey(colours: Array, alpha: Array) -> Array:
    """Lay a picture on a ground of its own mean brightness, which leaves its exposure alone."""
    most = alpha.max()
    if alpha.min() == most:
        return colours if most else np.zeros_like(colours)
    opacity = alpha.astype(np.float32) / most
    ground = (colours * opacity).mean() / opacity.mean()
    return np.asarray(
        ground + (colours - ground) * opacity + 0.5 * (colours.dtype.kind == "u"), colours.dtype
    )


def _plain(source: Source, pixels: Array) -> Array:
    """Hide what is transparent, drop repeated channels, and settle on a type that OpenCV takes."""
    layout_is_known = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not layout_is_known or pixels.size == 0 or pixels.dtype.kind not in "uif":
        raise source.failure(
            "unreadable",
            f"expected numbers as H×W or H×W×3, not {pixels.dtype} of shape {pixels.shape}",
        )
    require_within_limit(source, *pixels.shape[:2])
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        pixels = _over_grey(pixels[..., :-1], pixels[..., -1:])
    if pixels.ndim == 3:
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    pixels = np.ascontiguousarray(pixels)
    if pixels.ndim == 3 and (pixels[::16, ::16, 0] == pixels[::16, ::16, 2]).all():
        red, green, blue = cv2.split(pixels)
        if np.array_equal(red, green) and np.array_equal(red, blue):
            return red
    return pixels
