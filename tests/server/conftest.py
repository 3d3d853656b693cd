import re
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from support import NIRVIS, SHARED, started

# The service loads the detector as it starts. Tests that don't ask for `data` never use it.
WITHOUT_DETECTOR = """
from nirvis import cli
from nirvis.faces import detect, landmarks
detect.network = landmarks.network = lambda: None
cli.main()
"""
PROGRAM = NIRVIS if SHARED.is_dir() else [sys.executable, "-c", WITHOUT_DETECTOR]


@dataclass
class Service:
    link: str
    gallery: Path
    client: httpx.Client
    process: subprocess.Popen


@pytest.fixture
def serve(tmp_path):
    """Starts `nirvis serve` on a free port of loopback."""
    with ExitStack() as stack:

        def serve(*arguments, token="", port=0):
            command = *PROGRAM, "serve", tmp_path / "g", "--port", port, *arguments
            process = stack.enter_context(
                started(*command, env={"NIRVIS_TOKEN": token}, stdout=subprocess.PIPE)
            )
            link = re.search(r"http://\S+", process.stdout.readline())[0]
            address, _, made = link.partition("#token=")
            headers = {"Authorization": f"Bearer {token or made}"}
            client = httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False)
            return Service(link, tmp_path / "g", stack.enter_context(client), process)

        yield serve
