"""Helpers that several test files share."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from nirvis.arrays import unit
from nirvis.decision import Embedded
from nirvis.faces import Face
from nirvis.faces.exposure import Exposure
from nirvis.faces.geometry import TEMPLATE
from nirvis.faces.patch import to_patch
from nirvis.faces.quality import Quality
from nirvis.visits.log import Entry, Look

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
NIRVIS = [sys.executable, "-m", "nirvis"]


def run(*arguments, status=0, **options):
    result = subprocess.run(
        [*NIRVIS, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stderr
    return result


def records(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "--json", **options).stdout.splitlines()]


@contextmanager
def started(*command, env=None, **options):
    process = subprocess.Popen(
        list(map(str, command)), text=True, env=os.environ | (env or {}), **options
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def file_size_limit(size):
    """For `preexec_fn`: writes past this size then fail as they do on a full disk."""
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def pooling_graph(seed=0, shape=(3, 112, 112), dimensions=64, first=None):
    """A stand-in recogniser: pool to 14×14, take out the mean, and project at random."""
    step = shape[1] // 14
    weights = np.random.default_rng(seed).standard_normal((shape[0] * 196, dimensions))
    constants = {"w": weights - weights.mean(axis=0), "half": 127.5}
    nodes = [
        helper.make_node(*([first, ["x", "half"]] if first else ["Identity", ["x"]]), ["scaled"]),
        helper.make_node(
            "AveragePool", ["scaled"], ["map"], kernel_shape=[step] * 2, strides=[step] * 2
        ),
        helper.make_node("Flatten", ["map"], ["flat"]),
        helper.make_node("MatMul", ["flat", "w"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "pooling",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, *shape])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, dimensions])],
        [
            numpy_helper.from_array(np.array(value, np.float32), name)
            for name, value in constants.items()
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def mutations(data, count, seed=0):
    """Copies of `data` with bytes changed, dropped, repeated or cut off."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        mutant = bytearray(data)
        for _ in range(rng.integers(1, 4)):
            at, length = rng.integers(len(mutant) + 1), rng.integers(1, 9)
            punctuation = bytes(rng.choice(list(b"\"',;\\/\n\r.-=[]{}019e \0"), length).tolist())
            edits = [rng.bytes(length), punctuation, b"", mutant[at : at + length] * 3]
            mutant[at : at + length] = edits[rng.integers(len(edits))]
        yield bytes(mutant[: rng.integers(len(mutant) + 1)] if rng.random() < 0.1 else mutant)


def entry(visit, start, who=None, seconds=3, camera="door", seed=0):
    """A visit for the log, with a face of noise that no other has."""
    rng = np.random.default_rng([seed, *visit.encode()])
    pixels = rng.integers(0, 200, (112, 112), np.uint8)
    face = Face(pixels, TEMPLATE, None, Exposure(0, 200, False), Quality(0.9), np.zeros(4))
    look = Look(Embedded(unit(rng.normal(size=64)), None, quality=0.9), "none", to_patch(face))
    return Entry(visit, camera, start, start + seconds, who, 0.5, [look], True)
