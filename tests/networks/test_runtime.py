import os
import subprocess
import sys

import numpy as np
import pytest
from support import pooling_graph

from nirvis.networks import runtime
from nirvis.networks.published import published_network

BATCH = np.random.default_rng(0).random((1, 3, 112, 112), np.float32)


def test_a_second_start_needs_no_onnx_and_gives_the_same_vector(data, tmp_path):
    script = (
        "import nirvis, sys; print(*nirvis.load_model().embed(sys.argv[1]), 'onnx' in sys.modules)"
    )
    command = [sys.executable, "-c", script, data / "inputs/probes/grey.png"]
    env = os.environ | {"NIRVIS_CACHE": str(tmp_path)}
    first, second = (subprocess.check_output(command, env=env, text=True).split() for _ in range(2))
    assert (first.pop(), second.pop()) == ("True", "False") and first == second


@pytest.mark.parametrize("harm", ["flipped", "cut short", "no folder"])
def test_a_bad_cache_costs_only_time(data, harm, tmp_path, monkeypatch):
    monkeypatch.setenv("NIRVIS_CACHE", str(tmp_path))
    expected = published_network("edgeface-xxs")(BATCH)[0]
    (kept,) = tmp_path.glob("optimised/*")
    content = bytearray(kept.read_bytes())
    content[len(content) // 2] ^= 0x40
    kept.write_bytes(content[:1000] if harm == "cut short" else content)
    if harm == "no folder":
        monkeypatch.setenv("NIRVIS_CACHE", str(kept))
    np.testing.assert_array_equal(published_network("edgeface-xxs")(BATCH)[0], expected)


@pytest.mark.filterwarnings("ignore")
def test_cudas_libraries_are_preloaded_and_without_a_gpu_the_cpu_runs(monkeypatch, caplog):
    calls, providers = [], ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: providers)
    monkeypatch.setattr(runtime.onnxruntime, "preload_dlls", lambda: calls.append("preload"))
    runtime.offers_cuda.cache_clear()
    try:
        network = runtime.Network(pooling_graph().SerializeToString())
    finally:
        runtime.offers_cuda.cache_clear()
    assert calls == ["preload"] and network(BATCH)[0].shape == (1, 64)
    assert not network.is_on_gpu and "run on the CPU" in caplog.text
