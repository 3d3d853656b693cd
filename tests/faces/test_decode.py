import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image
from support import mutations, records

import nirvis
from nirvis import InputError
from nirvis.faces import Source
from nirvis.faces.decode import read_pixels

RAMP = np.add.outer(np.arange(40) * 2, np.arange(56) * 3).astype(np.uint8)
COLOUR = np.dstack([RAMP, RAMP // 2, 255 - RAMP])


def pixels_of(picture):
    return read_pixels(Source.of(picture))[0]


def saved(image, kind, **options):
    pillow_heif.register_heif_opener()
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *((kind, "RGB") for kind in ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP", "HEIF")),
        *[("PNG", "RGBA"), ("PNG", "P"), ("GIF", "P"), ("JPEG", "CMYK"), ("TIFF", "CMYK")],
    ],
)
def test_formats_and_modes_give_the_same_colours(kind, mode):
    image = Image.fromarray(COLOUR)
    image = image.quantize() if mode == "P" else image.convert(mode)
    colours = np.asarray(image.convert("RGB"))  # A palette has only 256 of them.
    assert np.abs(pixels_of(saved(image, kind)).astype(int) - colours).mean() < 3


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("suffix", "kind"),
    [(".png", "u2"), (".pnm", "u2"), *((".tif", k) for k in ("u2", "i2", "f4", "f8"))],
)
def test_deep_pictures_keep_every_level(suffix, kind, channels):
    counts = RAMP.astype(kind) * 4 + 1
    data = cv2.imencode(suffix, np.dstack([counts] * channels))[1].tobytes()
    np.testing.assert_array_equal(pixels_of(data), counts)


@pytest.mark.parametrize(
    ("kind", "depth"),
    [("JPEG", "u1"), ("PNG", "u1"), ("PNG", "u2"), ("TIFF", "u1"), ("TIFF", "u2")],
)
def test_exif_rotation_is_applied(kind, depth):
    exif = Image.Exif()
    exif[274] = 6
    data = saved(Image.fromarray(np.rot90(RAMP).astype(depth)), kind, exif=exif)
    assert np.abs(pixels_of(data).astype(int) - RAMP).max() < 6


@pytest.mark.parametrize(
    "array",
    [
        RAMP[..., None],
        np.dstack([RAMP] * 3 + [0 * RAMP + 255]),
        np.asfortranarray(RAMP),
        RAMP.astype(">u2"),
        RAMP * 1.0,
    ],
)
def test_arrays_get_the_same_treatment(array):
    np.testing.assert_array_equal(pixels_of(array), RAMP)


@pytest.mark.parametrize("array", [np.zeros(5), np.zeros((3, 9, 9)), np.zeros((0, 4)), RAMP > 9])
def test_arrays_that_are_not_pictures_are_refused(array):
    with pytest.raises(InputError, match="H×W"):
        pixels_of(array)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "TIFF", "PPM"])
def test_damage_gives_pixels_or_a_clear_error(kind):
    refused = 0
    for data in mutations(saved(Image.fromarray(RAMP[:8, :8]), kind), 150):
        try:
            assert pixels_of(data).size
        except InputError:
            refused += 1
    assert refused


def test_a_vast_picture_is_refused_within_a_gigabyte(toy, tmp_path):
    import resource

    def chunk(name, body):
        return (
            struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 50_000, 50_000, 8, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes(50_001 * 100)))
    (tmp_path / "vast.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b""))
    (failure,) = records(
        *("embed", tmp_path / "vast.png", "--model", toy, "--out", tmp_path / "out.npz"),
        status=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9)),
    )
    assert failure["error"] == "too_large"


def test_a_vast_file_is_refused_unread(tmp_path):
    with (tmp_path / "vast.png").open("wb") as file:
        file.truncate(2**29)
    with pytest.raises(InputError, match="256 MiB"):
        pixels_of(tmp_path / "vast.png")


@pytest.mark.parametrize(
    "layout",
    [
        {"photometric": "miniswhite"},
        {"photometric": "rgb", "planarconfig": "separate"},
        {"photometric": "rgb", "planarconfig": "contig", "compression": "lzw", "predictor": True},
        {"tile": (16, 16), "byteorder": ">"},
        {"bigtiff": True, "compression": "zlib"},
        {"bitspersample": 12},
    ],
    ids=str,
)
def test_deep_tiffs_in_each_layout(layout):
    counts = RAMP.astype("u2") * 4
    stored = 65535 - counts if layout.get("photometric") == "miniswhite" else counts
    if "planarconfig" in layout:
        stored = np.stack([stored] * 3, 0 if layout["planarconfig"] == "separate" else 2)
    tifffile.imwrite(file := io.BytesIO(), stored, **layout)
    np.testing.assert_array_equal(pixels_of(file.getvalue()), counts)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_tiff_is_turned_as_pillow_turns_a_plain_one(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    deep, plain = (
        saved(Image.fromarray(RAMP.astype(k)), f, exif=exif)
        for k, f in (("u2", "TIFF"), ("u1", "PNG"))
    )
    np.testing.assert_array_equal(pixels_of(deep), pixels_of(plain))


@pytest.mark.parametrize("form", ["array", "PNG", "WEBP", "deep PNG", "deep TIFF"])
def test_transparent_pixels_are_not_seen(form):
    pixels = np.dstack([COLOUR, np.where(np.arange(56) < 30, 255, 0 * RAMP)]).astype(np.uint8)
    picture = {
        "array": lambda: pixels,
        "PNG": lambda: saved(Image.fromarray(pixels), "PNG"),
        "WEBP": lambda: saved(Image.fromarray(pixels), "WEBP", lossless=True, exact=True),
        "deep PNG": lambda: cv2.imencode(".png", pixels[..., [2, 1, 0, 3]].astype("u2"))[
            1
        ].tobytes(),
        "deep TIFF": lambda: cv2.imencode(".tif", pixels[..., [2, 1, 0, 3]].astype("u2"))[
            1
        ].tobytes(),
    }[form]()
    seen = pixels_of(picture)
    np.testing.assert_array_equal(seen[:, :30], COLOUR[:, :30])
    assert np.ptp(seen[:, 30:]) == 0


def test_python_takes_images_files_and_buffers(tmp_path):
    (tmp_path / "a.png").write_bytes(data := saved(Image.fromarray(COLOUR), "PNG"))
    with (tmp_path / "a.png").open("rb") as file, Image.open(tmp_path / "a.png") as image:
        for picture in (file, image, io.BytesIO(data), bytearray(data), memoryview(data)):
            np.testing.assert_array_equal(pixels_of(picture), COLOUR)


@pytest.mark.parametrize(
    "text", ["iVBOR/w0KGgo" * 1000, "data:image/png;base64," + "A" * 9999, "a\0b"]
)
def test_an_error_repeats_no_more_than_a_line(text, toy, tmp_path):
    with nirvis.Gallery(tmp_path / "g", toy) as gallery:
        for call in (
            gallery.identify,
            gallery.model.embed,
            lambda t: gallery.enroll("Ana", t),
            lambda t: list(gallery.identify_video(t)),
            nirvis.load_model,
        ):
            with pytest.raises(nirvis.NirvisError) as failure:
                call(text)
            assert len(str(failure.value)) < 300
