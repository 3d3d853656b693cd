"""The trainer through the command line, in real processes."""

import socket
import subprocess
import sys

import numpy as np
import pytest
from support import started

import nirvis
from benchmarks.servers import wait_until
from nirvis.deep import devices
from nirvis.deep.backbone import untrained_light_cnn
from nirvis.networks import graphs

RECIPE = """
recipe = "idr-64"
backbone = "lightcnn-9"
width = 0.0625
batch = 3
steps = 40
optimiser = "sgd"
learning_rate = 0.003
backbone_rate = 1
warm = false
"""
OFTEN = "import nirvis.cli, nirvis.deep.trainer as t; t.CHECKPOINT_SECONDS = -1; nirvis.cli.main()"


@pytest.fixture(scope="module")
def arguments(drawn, tmp_path_factory):
    (recipe := tmp_path_factory.mktemp("trainer") / "small.toml").write_text(RECIPE)
    return ["train", drawn, "--recipe", recipe, "--out"]


@pytest.fixture(scope="module")
def unbroken(arguments):
    return nirvis.train(arguments[1], arguments[3])


def distance(a, b):
    first, second = (graphs.tensors_of(nirvis.load_model(m).encoder.model()) for m in (a, b))
    return max(np.abs(first[name] - second[name]).max() for name in first.keys() & second.keys())


def test_a_killed_run_resumes_and_ends_where_an_unbroken_one_does(arguments, unbroken, tmp_path):
    command = [sys.executable, "-c", OFTEN, *arguments, tmp_path / "a.nirvis"]
    with started(*command):
        wait_until(
            lambda: any(len(log.read_text().split()) > 5 for log in tmp_path.glob("*/*.csv"))
        )
    assert not (tmp_path / "a.nirvis").exists()
    assert (
        "Resuming at step"
        in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )
    assert nirvis.load_model(tmp_path / "a.nirvis").fingerprint == unbroken.fingerprint
    (log,) = tmp_path.glob("a-training/idr-*")
    assert len(log.read_text().split()) == 41


def test_two_processes_train_the_same_model_as_one(drawn, photos, tmp_path):
    # Few steps: two processes add in another order, and each step magnifies that rounding.
    (recipe := tmp_path / "short.toml").write_text(RECIPE.replace("steps = 40", "steps = 5"))
    arguments, unbroken = ["train", drawn, "--recipe", recipe, "--out"], nirvis.train(drawn, recipe)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
    ]
    command = *torchrun, f"--master-port={port}", "-m", "nirvis", *arguments, tmp_path / "a.nirvis"
    with started(*command, env={"GLOO_SOCKET_IFNAME": "lo"}, stdout=subprocess.PIPE) as process:
        assert process.communicate(timeout=200)[0].count("Wrote") == 1 and process.returncode == 0
    untrained = nirvis.Model(untrained_light_cnn("lightcnn-9", 1 / 16, 0))
    assert distance(tmp_path / "a.nirvis", unbroken) < distance(untrained, unbroken) / 50
    assert (
        nirvis.load_model(tmp_path / "a.nirvis").embed(photos[0]) @ unbroken.embed(photos[0])
        > 0.9999
    )


def test_a_gpu_that_pytorch_cannot_use_gives_way_to_the_cpu(monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nand advice")

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", fail)
    assert not devices.place.__wrapped__().is_gpu
    assert "(CUDA error: no kernel image is available), so the CPU trains" in caplog.text
