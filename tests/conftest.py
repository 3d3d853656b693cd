import os

import numpy as np
import pytest
from hypothesis import settings
from support import SHARED, pooling_graph

import nirvis
from benchmarks import servers
from benchmarks.clips import RATE
from benchmarks.faces import pixels_of
from nirvis.datasets.drawn import draw_dataset
from nirvis.models import OnnxEncoder
from nirvis.networks.weights import Preprocessing

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    os.environ["NIRVIS_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["NIRVIS_MODELS"] = str(SHARED / "models")


@pytest.fixture(scope="session")
def data():
    """The real faces. Only tests that ask for them may use the published weights."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real faces and published weights in ../shared")
    return SHARED / "data"


@pytest.fixture(scope="session")
def edgeface(data):
    return nirvis.load_model()


@pytest.fixture(scope="session")
def cast(data):
    """Ana and Bo, who get enrolled, and a stranger: each as a photo, and as NIR frames."""
    folders = dict(zip(["Ana", "Bo", "stranger"], ["1F6XI0Y", "1NDPQ4Y", "2XUNTVA"], strict=True))
    return {
        name: (
            data / "rap3df/VIS" / folder / "front.png",
            sorted(data.glob(f"rap3df/NIR/{folder}/free*")),
        )
        for name, folder in folders.items()
    }


@pytest.fixture
def door(cast, tmp_path):
    """A gallery of Ana, whose id is 007, and Bo."""
    with nirvis.Gallery(tmp_path / "door.gallery") as gallery:
        gallery.enroll("Ana", cast["Ana"][0], id="007")
        gallery.enroll("Bo", cast["Bo"][0])
        yield gallery


@pytest.fixture(scope="session")
def film(cast):
    """Gives the frames of scenes. Each is a number of seconds, then who is there."""

    def film(*scenes):
        for seconds, *names in scenes:
            for number in range(round(seconds * RATE)):
                frame = np.full((240, 400), 12, np.uint8)
                for place, name in enumerate(names):
                    shots, left = cast[name][1], 10 + 200 * place + number % 40
                    frame[40:189, left : left + 119] = pixels_of(shots[number // 6 % len(shots)])
                yield frame

    return film


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """24 drawn people in CASIA's layout, with two folds and a View 1."""
    root = tmp_path_factory.mktemp("drawn")
    draw_dataset(root, people=24, vis=2, nir=3)
    return root


@pytest.fixture(scope="session")
def photos(drawn):
    """A VIS picture of each drawn person."""
    return sorted(drawn.glob("s*/VIS/*/001.jpg"))


@pytest.fixture(scope="session")
def toy(drawn, tmp_path_factory):
    """A calibrated model file that loads at once. A picture matches itself and few others."""
    path = tmp_path_factory.mktemp("toy") / "toy.nirvis"
    nirvis.calibrate(drawn, nirvis.Model(OnnxEncoder(pooling_graph(), Preprocessing())), out=path)
    return path


def _needs(name):
    if not servers.program(name):
        pytest.skip(f"needs {name} on the PATH")


@pytest.fixture
def rtsp(tmp_path):
    """A running mediamtx's address, with its password."""
    _needs("mediamtx")
    with servers.mediamtx(tmp_path, servers.free_port()) as address:
        yield address


@pytest.fixture
def broker_port():
    """For `servers.mosquitto`."""
    _needs("mosquitto")
    return servers.free_port()
