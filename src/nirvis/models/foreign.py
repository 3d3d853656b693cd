"""A Model from an ONNX file, fed as its metadata, a TOML file or a trial on faces says."""

import hashlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec
import onnx

from nirvis.errors import NirvisError
from nirvis.faces import ALIGNMENTS
from nirvis.models.feeding import UnsettledError, settled
from nirvis.models.model import Model
from nirvis.models.onnx_encoder import OnnxEncoder
from nirvis.models.onnx_file import exported_model
from nirvis.networks import surgery, weights
from nirvis.networks.runtime import Network
from nirvis.networks.weights import LIGHT_CNN, Preprocessing
from nirvis.progress import log
from nirvis.storage.files import MAX_MODEL_BYTES, cache_folder, read_toml, require_size, write_text

_HOW_TO_STATE = (
    'State its preprocessing in a TOML file, with onnx = "{}", mean, std and channels, '
    "and give that as the model."
)


def onnx_model(path: Path, fingerprint: str | None) -> Model:
    """`path` is the graph or the TOML file. `fingerprint` is that of a gallery made with it."""
    file, stated = _described(path) if path.suffix.lower() == ".toml" else (path, None)
    graph, sha256 = surgery.parse_graph(file.read_bytes()), weights.sha256_of(file)
    if stated is None and (exported := exported_model(file, graph)):
        return exported
    network, name = Network(graph.SerializeToString()), weights.name_of(sha256)
    published = weights.PUBLISHED[name].preprocessing if name else None
    usual = published or _usual(graph, network)
    if stated is not None:
        feeding = msgspec.convert(msgspec.to_builtins(usual) | stated, Preprocessing)
    elif published or fingerprint == sha256:
        feeding = usual
        if not published:
            _warn_if_misfed(file, sha256, network, usual)
    else:
        feeding = _remembered(file, sha256, network, usual)
    # Fed in another way, it is another model.
    digest = hashlib.sha256(sha256.encode() + msgspec.json.encode(feeding)).hexdigest()
    return Model(OnnxEncoder(network, feeding, digest=sha256 if feeding == usual else digest))


def _described(path: Path) -> tuple[Path, dict[str, object]]:
    settings = read_toml(path)
    if not isinstance(name := settings.pop("onnx", None), str):
        raise NirvisError(f'{path}: needs a line such as onnx = "model.onnx"')
    for needed in ("mean", "std", "channels"):
        if needed not in settings:
            raise NirvisError(
                f'{path}: needs mean, std and channels ("rgb" or "bgr"), and lacks {needed}'
            )
    if settings.get("alignment", "arcface") not in list(ALIGNMENTS):
        raise NirvisError(f"{path}: the alignment is one of {', '.join(ALIGNMENTS)}")
    require_size(file := path.parent / name, MAX_MODEL_BYTES)
    return file, settings | {"channels": str(settings["channels"]).lower()}


def _usual(graph: onnx.ModelProto, network: Network) -> Preprocessing:
    """What recognisers of this graph's shape conventionally take."""
    if OnnxEncoder(network, Preprocessing(), digest="shape").channels == 1:
        return LIGHT_CNN
    name = surgery.picture_input(graph).name
    scales_itself = any(node.op_type == "Sub" and name in node.input for node in graph.graph.node)
    return Preprocessing(mean=0.0, std=1.0) if scales_itself else Preprocessing()


def _remembered(file: Path, sha256: str, network: Network, usual: Preprocessing) -> Preprocessing:
    """A large network takes seconds to try, so the outcome is kept in the cache."""
    note = cache_folder() / "feeding" / f"{sha256}-{version('nirvis')}.json"
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(note.read_bytes(), type=Preprocessing)
    try:
        feeding = settled(network, usual)
    except UnsettledError as error:
        raise NirvisError(f"{file}: {error}. {_HOW_TO_STATE.format(file.name)}") from error
    log.info(
        "%s: tried on faces, it takes %s pixels as (pixel - %s) / %s. If that is wrong: %s", file,
        feeding.channels.upper(), feeding.mean, feeding.std, _HOW_TO_STATE.format(file.name),
    )  # fmt: skip
    with suppress(NirvisError):
        write_text(note, msgspec.json.encode(feeding).decode())
    return feeding


def _warn_if_misfed(file: Path, sha256: str, network: Network, usual: Preprocessing) -> None:
    with suppress(NirvisError):
        if _remembered(file, sha256, network, usual) == usual:
            return
    log.warning(
        "%s: this gallery's templates were made by feeding it in a way that it doesn't seem to "
        "want. Mend them with `nirvis gallery rebuild --model %s`.", file, file,
    )  # fmt: skip
