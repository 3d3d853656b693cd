"""Write files whole or not at all, and bound what is read."""

import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import platformdirs

from nirvis.errors import NirvisError

PathLike = str | os.PathLike[str]

MAX_MODEL_BYTES = 2**30
MAX_TEXT_BYTES = 2**28


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Yield a private file that takes the place of `path` only once it is complete and on disk."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, partial = tempfile.mkstemp(prefix=".nirvis-", suffix=".partial", dir=path.parent)
        try:
            with open(handle, "w+b") as file:
                yield file
                file.flush()
                os.fsync(handle)
            os.replace(partial, path)
        finally:
            Path(partial).unlink(missing_ok=True)
    except OSError as error:
        raise NirvisError(f"{path}: can't be written ({error.strerror or error})") from error


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def require_size(path: Path, limit: int) -> None:
    """Refuse a file that is missing or larger than `limit` bytes."""
    if not path.is_file():
        raise NirvisError(f"{path}: no such file")
    if path.stat().st_size > limit:
        raise NirvisError(f"{path}: larger than the limit of {limit >> 20:,} MiB")


def open_archive(path: Path) -> zipfile.ZipFile:
    """Open a zip file, unless it would unpack to more than a model may take."""
    archive = zipfile.ZipFile(path)
    if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
        archive.close()
        raise NirvisError(
            f"{path}: unpacks to more than the limit of {MAX_MODEL_BYTES >> 20:,} MiB"
        )
    return archive


def cache_folder() -> Path:
    """Where downloaded weights are kept. No picture or template is ever written there."""
    return Path(os.environ.get("NIRVIS_CACHE") or platformdirs.user_cache_dir("nirvis"))


def read_text(path: Path) -> str:
    """A list, manifest or recipe, which must be UTF-8."""
    require_size(path, MAX_TEXT_BYTES)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise NirvisError(
            f"{path}: not UTF-8 text (at byte {error.start}); save it as UTF-8"
        ) from error
    except OSError as error:
        raise NirvisError(f"{path}: can't be read ({error.strerror})") from error
    if "\0" in text:
        raise NirvisError(f"{path}: not UTF-8 text (it holds zero bytes); save it as UTF-8")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise NirvisError(f"{path}: not valid TOML ({error})") from error


def require_writable(path: Path, suffix: str | None = None) -> None:
    """Fail before a long job, not after it, if its result could not be saved as `path`."""
    if suffix not in (None, path.suffix.lower()):  # It also keeps a slip from replacing a gallery.
        raise NirvisError(f"{path}: the name must end in {suffix}")
    if path.is_dir():
        raise NirvisError(f"{path}: is a folder; give the name of a file")
    folder = next(filter(Path.exists, path.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise NirvisError(f"{path}: can't be written ({folder} is not a writable folder)")
