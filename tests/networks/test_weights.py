import hashlib
import http.server
import os
import subprocess
import sys
import threading

import pytest

from nirvis import NirvisError
from nirvis.networks import weights

CONTENT = b"weights" * 10_000


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/absent" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"/cut": CONTENT[:100], "/wrong": CONTENT[::-1]}.get(self.path, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture
def publish(monkeypatch, tmp_path):
    monkeypatch.setenv("NIRVIS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NIRVIS_MODELS", str(tmp_path / "models"))
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def publish(path):
            url = f"http://127.0.0.1:{server.server_port}{path}"
            entry = weights.Published("net.bin", url, hashlib.sha256(CONTENT).hexdigest(), "MIT")
            monkeypatch.setitem(weights.PUBLISHED, "net", entry)
            return url

        yield publish
        server.shutdown()


def test_a_download_goes_to_the_cache_and_happens_once(publish, tmp_path):
    publish("/good")
    assert weights.fetch("net") == tmp_path / "cache" / "net.bin"
    publish("/absent")
    assert weights.fetch("net").read_bytes() == CONTENT
    assert not (tmp_path / "models").exists()


@pytest.mark.parametrize("path", ["/absent", "/cut", "/wrong"])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(publish, tmp_path, path):
    url = publish(path)
    with pytest.raises(NirvisError) as raised:
        weights.fetch("net")
    assert all(part in str(raised.value) for part in ("net.bin", url, str(tmp_path / "cache")))
    assert not list((tmp_path / "cache").iterdir())


def test_a_changed_local_copy_is_refused(publish, tmp_path):
    publish("/good")
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "net.bin").write_bytes(b"other")
    with pytest.raises(NirvisError, match="SHA-256 differs"):
        weights.fetch("net")


def test_telemetry_is_off_before_onnx_runtime_loads():
    script = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
import nirvis
nirvis.Gallery, nirvis.export, nirvis.evaluate, nirvis.train
print("torch" in sys.modules)"""
    env = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env).split() == [
        b"1",
        b"False",
    ]
