"""A real Dask scheduler with two worker processes, on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from distributed import Client
from support import NIRVIS, records, run, started

from benchmarks.servers import wait_until

DASK = sys.executable, "-m", "dask"
LOCAL = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            return stack.enter_context(
                started(*DASK, *arguments, *LOCAL, stderr=subprocess.DEVNULL)
            )

        start("scheduler", "--port", 0, "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [
            start("worker", address, "--nthreads", 1, "--no-nanny", "--name", n) for n in "ab"
        ]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=90)
        yield address, workers, client


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_enrolment_and_folds_equal_a_local_run(cluster, drawn, toy, tmp_path):
    address, _, client = cluster
    for name, spread in {"here": [], "there": ["--scheduler", address]}.items():
        out = tmp_path / name
        run("enroll", out / "g", drawn / "s1/VIS", "--model", toy, *spread)
        run("evaluate", drawn, "--recipe", "keypoints", "--model", toy, "--out", out, *spread)
        run("reproduce", "keypoints", drawn, "--out", out / "paper", *spread)
    assert sum(tasks_done(client).values()) > 44 and all(tasks_done(client).values())
    for file in (
        "metrics.json",
        "scores/fold-2.csv",
        "2-keypoints/metrics.json",
        "paper/table.csv",
    ):
        assert (tmp_path / "here" / file).read_text() == (tmp_path / "there" / file).read_text()
    here, there = (
        records("identify", tmp_path / name / "g", drawn / "s1/NIR") for name in ("here", "there")
    )
    assert here == there


def test_a_worker_killed_half_way_changes_nothing(cluster, drawn, toy, tmp_path):
    address, workers, client = cluster
    command = "embed", *[drawn] * 25, tmp_path / "absent.png", "--model", toy, "--out"
    before = sum(tasks_done(client).values())
    with started(*NIRVIS, *command, tmp_path / "there.npz", "--scheduler", address) as job:
        wait_until(lambda: sum(tasks_done(client).values()) > before + 40)  # Of 94.
        workers[0].kill()
        assert job.poll() is None and job.wait(120) == 1
    run(*command, tmp_path / "here.npz", status=1)
    with np.load(tmp_path / "here.npz") as here, np.load(tmp_path / "there.npz") as there:
        assert len(here["paths"]) == 3000
        for name in ("paths", "embeddings"):
            np.testing.assert_array_equal(here[name], there[name])
