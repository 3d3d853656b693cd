"""Make a Model from a published name or any kind of model file."""

import os
import zipfile
from dataclasses import replace
from importlib import resources
from pathlib import Path

import msgspec

from nirvis import graphs, weights
from nirvis.checkpoint import read_checkpoint
from nirvis.decision.thresholds import Thresholds
from nirvis.defaults import DEFAULT_MODEL
from nirvis.errors import NirvisError, brief
from nirvis.files import MAX_MODEL_BYTES, PathLike, require_size
from nirvis.models.export import exported_model
from nirvis.models.file import read_model
from nirvis.models.model import Model
from nirvis.models.onnx_encoder import OnnxEncoder, parse_graph, usual_preprocessing

ModelLike = Model | PathLike

_RECOGNISERS = [name for name, entry in weights.PUBLISHED.items() if entry.preprocessing]


def load_model(model: ModelLike = DEFAULT_MODEL) -> Model:
    """A published model by name, or a .nirvis file, an ONNX file or a PyTorch checkpoint."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise NirvisError(
            f"a model is a name, a path or a nirvis.Model(encoder), not {brief(repr(model))}"
        )
    name = os.fspath(model)
    if name in _RECOGNISERS:
        return replace(_from_file(weights.fetch(name)), name=name)
    if not os.path.isfile(name):
        raise NirvisError(
            f"{brief(name)}: neither a model file nor one of {', '.join(_RECOGNISERS)}"
        )
    return replace(_from_file(Path(name)), name=str(Path(name).absolute()))


def _from_file(path: Path) -> Model:
    require_size(path, MAX_MODEL_BYTES)
    try:
        if path.suffix.lower() == ".onnx":
            model = _from_onnx(path)
        elif path.suffix.lower() in (".pt", ".pth", ".tar"):
            model = _from_checkpoint(path)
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


def _measured_thresholds(digest: str) -> Thresholds:
    data = resources.files(__package__).joinpath("published_thresholds.json").read_bytes()
    by_name = msgspec.json.decode(data, type=dict[str, Thresholds])
    found = (by_name[name] for name in by_name if weights.PUBLISHED[name].sha256 == digest)
    return next(found, Thresholds())


def _from_checkpoint(path: Path) -> Model:
    digest, tensors = weights.sha256_of(path), read_checkpoint(path)
    encoder = OnnxEncoder.from_tensors(graphs.architecture_of(tensors), tensors, digest)
    return Model(encoder, _measured_thresholds(digest))


def _from_onnx(path: Path) -> Model:
    graph = parse_graph(path.read_bytes())
    if exported := exported_model(path, graph):
        return exported
    digest = weights.sha256_of(path)
    known = next((e.preprocessing for e in weights.PUBLISHED.values() if e.sha256 == digest), None)
    encoder = OnnxEncoder(graph, known or usual_preprocessing(graph), digest=digest)
    return Model(encoder, _measured_thresholds(digest))
