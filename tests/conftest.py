import os

import pytest
from hypothesis import settings
from support import SHARED, pooling_graph

import nirvis
from nirvis.datasets.drawn import draw_dataset
from nirvis.models import OnnxEncoder
from nirvis.weights import Preprocessing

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
