import os

import numpy as np
import pytest
import torch

from nirvis import NirvisError
from nirvis.networks.checkpoint import read_checkpoint


@pytest.mark.parametrize("zipped", [True, False])
def test_both_formats_read_as_pytorch_reads_them(tmp_path, zipped):
    values = torch.arange(24.0).reshape(4, 6)
    state = {"module.a": values, "module.b": values.T[1:, ::2], "module.c": values.half()}
    torch.save(
        {"epoch": 3, "state_dict": state}, tmp_path / "a.pt", _use_new_zipfile_serialization=zipped
    )
    tensors = read_checkpoint(tmp_path / "a.pt")
    assert list(tensors) == ["a", "b", "c"]
    for name, tensor in tensors.items():
        np.testing.assert_array_equal(tensor, state[f"module.{name}"].float())


@pytest.mark.filterwarnings("ignore")
def test_quantised_layers_are_dequantised_as_pytorch_does(data):
    path = data.parent / "models" / "edgeface_xs_q.pt"
    weight, bias = torch.load(path, weights_only=True)[
        "model.head.fc._packed_params._packed_params"
    ]
    np.testing.assert_allclose(
        read_checkpoint(path)["head.fc.weight"], weight.dequantize(), rtol=1e-6
    )
    np.testing.assert_array_equal(read_checkpoint(path)["head.fc.bias"], bias.detach())


def test_pickled_code_is_refused_and_not_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"a": MakesAFolder()}, tmp_path / "a.pt")
    with pytest.raises(NirvisError, match=r"a\.pt.*only tensors"):
        read_checkpoint(tmp_path / "a.pt")
    assert not (tmp_path / "ran").exists()
