"""The library is a guest in its user's process."""

import subprocess
import sys

SCRIPT = """
import logging, os, signal, sys, warnings
from pathlib import Path
# What these do to a process as they load is theirs to answer for.
import cv2, matplotlib.figure, numba, onnx, pooch, scipy.sparse, scipy.special, timm, torch
import pillow_heif, sklearn.feature_selection
from PIL import Image
Image.init()
torch.optim.AdamW([torch.zeros(1)])
logging.disable(logging.DEBUG)

def state():
    root = logging.getLogger()
    return dict(
        environment=dict(os.environ), filters=list(warnings.filters), pillow=set(Image.OPEN),
        logging=(root.manager.disable, root.level, list(root.handlers), list(root.filters)),
        signals=[signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        threads=(cv2.getNumThreads(), torch.get_num_threads()), seed=torch.get_rng_state().tolist(),
    )

calls = []
sys.addaudithook(lambda event, a: event == "ctypes.dlsym" and calls.append(a[1]))
before = state()
import nirvis
drawn, toy, out = map(Path, sys.argv[1:])
photos = sorted(drawn.glob("s*/VIS/*/001.jpg"))
nirvis.export(toy, out / "small.onnx", int8=photos)
nirvis.train(drawn, nirvis.load_recipe("idr-64", backbone="lightcnn-9", width=1 / 16, steps=2))
pillow_heif.from_pillow(Image.open(photos[0])).save(out / "a.heic")
(out / "a.pts").write_bytes(photos[0].with_suffix(".pts").read_bytes())
nirvis.load_model(toy).embed(out / "a.heic")
nirvis.evaluate(drawn, toy, out=out)
after = state()
assert "mallopt" not in calls
for key in before:
    assert before[key] == after[key], (key, before[key], after[key])
"""


def test_using_the_library_leaves_the_process_as_it_was(drawn, toy, tmp_path):
    command = [sys.executable, "-c", SCRIPT, drawn, toy, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
