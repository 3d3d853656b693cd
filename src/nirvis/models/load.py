"""Make a Model from a published name or any kind of model file."""

import os
import zipfile
from dataclasses import replace
from pathlib import Path

import msgspec

from nirvis.decision.thresholds import Thresholds
from nirvis.defaults import DEFAULT_MODEL
from nirvis.errors import NirvisError, brief
from nirvis.models.file import read_model
from nirvis.models.model import Model
from nirvis.models.onnx_encoder import OnnxEncoder
from nirvis.networks import weights
from nirvis.networks.published import published_network
from nirvis.networks.weights import Preprocessing
from nirvis.storage.files import MAX_MODEL_BYTES, PathLike, require_size

ModelLike = Model | PathLike

_RECOGNISERS = [name for name, entry in weights.PUBLISHED.items() if entry.preprocessing]


def load_model(model: ModelLike = DEFAULT_MODEL, *, fingerprint: str | None = None) -> Model:
    """A published model by name, or a .nirvis file, a PyTorch checkpoint, an ONNX file, or a TOML
    file that says how to feed one.

    A gallery gives its `fingerprint`, so that an ONNX file is fed as it was for that gallery.
    """
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise NirvisError(
            f"a model is a name, a path or a nirvis.Model(encoder), not {brief(repr(model))}"
        )
    name = os.fspath(model)
    if name in _RECOGNISERS:
        return replace(_from_file(weights.fetch(name), published=name), name=name)
    if not os.path.isfile(name):
        raise NirvisError(
            f"{brief(name)}: neither a model file nor one of {', '.join(_RECOGNISERS)}"
        )
    return replace(_from_file(Path(name), fingerprint), name=str(Path(name).absolute()))


def _from_file(path: Path, fingerprint: str | None = None, published: str | None = None) -> Model:
    require_size(path, MAX_MODEL_BYTES)
    try:
        if path.suffix.lower() in (".onnx", ".toml"):
            from nirvis.models.foreign import onnx_model

            model = onnx_model(path, fingerprint)
        elif path.suffix.lower() in (".pt", ".pth", ".tar"):
            model = _from_checkpoint(path, published)
        else:
            encoder, header = read_model(path)
            model = Model(encoder, header.thresholds, header.provenance)
        _ = model.dimensions  # Parts that don't fit together should fail here, by the file's name.
    except NirvisError:
        raise
    except zipfile.BadZipFile as error:
        raise NirvisError(f"{path}: damaged, or not a nirvis model ({error})") from error
    except KeyError as error:
        raise NirvisError(f"{path}: not a usable model (it lacks {error})") from error
    except Exception as error:  # Parsers and ONNX Runtime raise all sorts on a damaged file.
        raise NirvisError(f"{path}: not a usable model ({error})") from error
    return model


def _from_checkpoint(path: Path, published: str | None) -> Model:
    digest = weights.PUBLISHED[published].sha256 if published else weights.sha256_of(path)
    if name := weights.name_of(digest):
        encoder = OnnxEncoder(published_network(name, path), Preprocessing(), name, digest)
        data = Path(__file__).with_name("published_thresholds.json").read_bytes()
        measured = msgspec.json.decode(data, type=dict[str, Thresholds])
        return Model(encoder, measured.get(name, Thresholds()))
    from nirvis.networks.checkpoint import read_checkpoint
    from nirvis.networks.graphs import architecture_of

    tensors = read_checkpoint(path)
    return Model(OnnxEncoder.from_tensors(architecture_of(tensors), tensors, digest))
