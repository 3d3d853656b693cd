"""The .nirvis file: a zip of `model.json` and the encoder's own files. Nothing is pickled."""

import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from nirvis.decision.crowd import CROWDS
from nirvis.decision.thresholds import Thresholds
from nirvis.errors import NirvisError
from nirvis.models.encoder import Encoder
from nirvis.networks.weights import PUBLISHED
from nirvis.storage.files import atomic_write, open_archive, require_writable

FORMAT = 2
_HEADER = "model.json"
# Imported on demand, so that matching with a network doesn't wait for Numba.
_BUILT_IN = {
    "onnx": ("nirvis.models.onnx_encoder", "OnnxEncoder"),
    "keypoints": ("nirvis.models.keypoint_encoder", "KeypointEncoder"),
}


class _Version(msgspec.Struct):
    format: int


class Header(_Version):
    encoder: str
    digest: str
    thresholds: Thresholds
    provenance: dict[str, Any]


def require_known_format(path: Path, document: bytes | str) -> None:
    version = msgspec.json.decode(document, type=_Version).format
    if version > FORMAT:
        raise NirvisError(f"{path}: made by a newer nirvis (format {version}); upgrade to open it")


def upgraded(thresholds: Thresholds, digest: str, provenance: dict[str, Any]) -> Thresholds:
    """Format 1 names no crowd. A published recogniser has its own, also once it is adapted."""
    recipe = provenance.get("recipe")
    is_adapted = isinstance(recipe, dict) and recipe.get("method") == "adapt"
    for name in CROWDS:
        origins = name, PUBLISHED[name].file
        if digest == PUBLISHED[name].sha256 or (is_adapted and recipe.get("backbone") in origins):  # type: ignore[union-attr]
            return Thresholds(thresholds.tails, name)
    return thresholds


def write_model(
    path: Path, encoder: Encoder, thresholds: Thresholds, provenance: dict[str, Any]
) -> None:
    require_writable(path, ".nirvis")
    header = Header(FORMAT, encoder.kind, encoder.digest, thresholds, provenance)
    files = {_HEADER: msgspec.json.format(msgspec.json.encode(header)), **encoder.to_files()}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)


def read_model(path: Path) -> tuple[Encoder, Header]:
    """Members are read into memory by name; nothing is unpacked to disk."""
    with open_archive(path) as archive:
        # Bounded by the declared sizes, which open_archive has checked.
        files = {
            item.filename: archive.open(item).read(item.file_size) for item in archive.infolist()
        }
    require_known_format(path, files[_HEADER])
    header = msgspec.json.decode(files.pop(_HEADER), type=Header)
    if header.format == 1:
        header.thresholds = upgraded(header.thresholds, header.digest, header.provenance)
    return _encoder_class(header.encoder).from_files(files, header.digest), header


def _encoder_class(kind: str) -> type[Encoder]:
    from importlib.metadata import entry_points

    found: type[Encoder]
    if kind in _BUILT_IN:
        module, name = _BUILT_IN[kind]
        found = getattr(import_module(module), name)
    elif plugins := entry_points(group="nirvis.encoders").select(name=kind):
        found = plugins[kind].load()
    else:
        raise ValueError(f"no installed package provides the encoder {kind!r}")
    return found
