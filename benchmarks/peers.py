"""The pipelines that people write without nirvis, as programs that import nothing of it.

python peers.py FOLDER OUT.npz plain YUNET.onnx EDGEFACE.onnx
python peers.py FOLDER OUT.npz dlib
"""

import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

Embed = Callable[[str | np.ndarray], np.ndarray | None]

_TEMPLATE = [38.2946, 51.6963, 73.5318, 51.5014, 56.0252, 71.7366, 41.5493, 92.3655, 70.7299, 92.2041]  # fmt: skip # noqa: E501


def plain(yunet: str, edgeface: str) -> Embed:
    """OpenCV's YuNet at full size, its five points, and EdgeFace-XS on ONNX Runtime."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    detector = cv2.FaceDetectorYN.create(yunet, "", (320, 320), 0.5)
    session = onnxruntime.InferenceSession(edgeface, providers=["CPUExecutionProvider"])
    name, template = session.get_inputs()[0].name, np.array(_TEMPLATE).view(complex)

    def embed(picture: str | np.ndarray) -> np.ndarray | None:
        image = cv2.imread(picture) if isinstance(picture, str) else picture
        detector.setInputSize(image.shape[1::-1])
        faces = detector.detect(image)[1]
        if faces is None:
            return None
        five = faces[faces[:, -1].argmax(), 4:14].astype(float).view(complex)
        turn, shift = np.linalg.lstsq(np.column_stack([five, np.ones(5)]), template)[0]
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        crop = cv2.warpAffine(image, matrix, (112, 112))
        batch = cv2.dnn.blobFromImage(crop, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
        vector = session.run(None, {name: batch})[0][0]
        return vector / np.linalg.norm(vector)

    return embed


def dlib() -> Embed:
    """What face_recognition.face_encodings does by default."""
    import dlib

    models = Path(find_spec("face_recognition_models").origin).with_name("models")
    detector = dlib.get_frontal_face_detector()
    points = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
    network = dlib.face_recognition_model_v1(
        str(models / "dlib_face_recognition_resnet_model_v1.dat")
    )

    def embed(path: str) -> np.ndarray | None:
        image = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        for box in detector(image, 1):
            return np.array(network.compute_face_descriptor(image, points(image, box), 1))
        return None

    return embed


if __name__ == "__main__":
    folder, out, peer, *files = sys.argv[1:]
    embed = {"plain": plain, "dlib": dlib}[peer](*files)
    vectors = {str(path): embed(str(path)) for path in sorted(Path(folder).iterdir())}
    found = {path: vector for path, vector in vectors.items() if vector is not None}
    np.savez(out, paths=list(found), embeddings=list(found.values()))
