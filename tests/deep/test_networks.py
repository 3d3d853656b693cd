import numpy as np
import pytest
import timm
import torch
from torch.nn import functional

import nirvis
from nirvis.deep.backbone import TIMM_NAMES, Backbone, seeded, untrained_light_cnn
from nirvis.deep.lightcnn import LightCnn, maxout
from nirvis.faces import Crop
from nirvis.networks import graphs


def published_layout(variant):
    """The keys and shapes of the authors' checkpoints, written out apart from our network."""
    is_nine = variant == "lightcnn-9"
    shapes = {"features.0.filter" if is_nine else "conv1.filter": (96, 1, 5, 5)}
    for number, (a, b) in enumerate([(48, 96), (96, 192), (192, 128), (128, 128)], 1):
        for index in range(0 if is_nine else number):
            shapes |= {f"block{number}.{index}.conv{n}.filter": (2 * a, a, 3, 3) for n in (1, 2)}
        group = f"features.{'2467'[number - 1]}" if is_nine else f"group{number}"
        shapes |= {
            f"{group}.conv_a.filter": (2 * a, a, 1, 1),
            f"{group}.conv.filter": (2 * b, a, 3, 3),
        }
    dense = {"lightcnn-9": "fc1.filter", "lightcnn-29": "fc.filter", "lightcnn-29v2": "fc"}[variant]
    return shapes | {dense: (256 if dense == "fc" else 512, 8192)}


def naive_forward(variant, layers, x):
    def pool(x):
        return functional.max_pool2d(x, 2) + functional.avg_pool2d(x, 2) * variant.endswith("v2")

    *convolutions, (dense, (weight, bias)) = layers.items()
    for name, parameters in convolutions:
        if name.endswith(".conv1.filter"):
            skipped = x
        x = torch.max(*functional.conv2d(x, *parameters, padding="same").chunk(2, 1))
        if name.endswith(".conv2.filter"):
            x = x + skipped
        elif (x.shape[-1] == 128 and len(parameters[0][0]) == 1) or (
            ".conv." in name and not name.startswith(("features.6", "group3"))
        ):
            x = pool(x)
    x = functional.linear(x.flatten(1), weight, bias)
    return x if dense == "fc" else torch.max(*x.chunk(2, 1))


@pytest.mark.parametrize(
    ("variant", "size"),
    [("lightcnn-9", 5_480_864), ("lightcnn-29", 12_573_280), ("lightcnn-29v2", 10_475_872)],
)
def test_a_stand_in_for_the_authors_checkpoint_loads(variant, size, tmp_path):
    with seeded(0):
        layers = {
            name: (torch.randn(shape) / np.prod(shape[1:]) ** 0.5, torch.randn(shape[0]) / 10)
            for name, shape in published_layout(variant).items()
        }
    state = {
        f"module.{name}.{kind}": t
        for name, pair in layers.items()
        for kind, t in zip(["weight", "bias"], pair, strict=True)
    }
    state["module.fc2.weight"] = torch.zeros(9, 256)
    torch.save(
        {"arch": "LightCNN", "state_dict": state},
        tmp_path / "a.pth.tar",
        _use_new_zipfile_serialization=False,
    )

    encoder = nirvis.load_model(tmp_path / "a.pth.tar").encoder
    assert encoder.architecture == variant and encoder.alignment == nirvis.ALIGNMENTS["lightcnn"]
    pixels = np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8)
    expected = naive_forward(variant, layers, torch.tensor(pixels)[None, None] / 255)[0].numpy()
    backbone = Backbone(encoder)
    assert sum(p.numel() for p in backbone.parameters()) == size
    for found in (
        encoder.encode(Crop(pixels, None, (0, 0, 0, 0), False)),
        backbone(backbone.batch_of([pixels]))[0].detach().numpy(),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-4 * abs(expected).max())


@pytest.mark.parametrize("architecture", TIMM_NAMES)
def test_each_edgeface_graph_agrees_with_timm(architecture, tmp_path):
    with seeded(0):
        network = timm.create_model(
            TIMM_NAMES[architecture], num_classes=512, ls_init_value=0.5
        ).eval()
    torch.save(
        {f"model.{key}": value for key, value in network.state_dict().items()}, tmp_path / "a.pt"
    )
    encoder = nirvis.load_model(tmp_path / "a.pt").encoder
    batch = np.random.default_rng(0).uniform(-1, 1, (3, 3, 112, 112)).astype(np.float32)
    assert encoder.architecture == architecture
    np.testing.assert_allclose(
        encoder.network(batch)[0], network(torch.tensor(batch)).detach(), atol=1e-4
    )


@pytest.mark.parametrize("variant", ["lightcnn-9", "lightcnn-29", "lightcnn-29v2"])
def test_a_narrow_network_survives_the_round_trip(variant):
    encoder = untrained_light_cnn(variant, 3 / 16, seed=0)
    assert Backbone(encoder).encoder().digest == encoder.digest
    assert (
        graphs.tensors_of(encoder.model()).keys() == LightCnn(variant, 3 / 16).state_dict().keys()
    )
    assert encoder.network(np.ones((2, 1, 128, 128), np.float32))[1].shape == (2, 24, 8, 8)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_maxouts_own_backward_pass_is_right(layout):
    with seeded(0):
        x = torch.randn(2, 6, 3, 3, dtype=torch.double).to(memory_format=layout).requires_grad_()
    assert torch.autograd.gradcheck(maxout, [x])


@pytest.mark.parametrize("size", [1, 3, 5])
def test_the_fast_layers_have_the_plain_ones_gradients(size):
    with seeded(0):
        layer = (
            LightCnn(width=1 / 4).features["2"].conv
            if size == 3
            else LightCnn(width=1 / 4).features["0"]
            if size == 5
            else LightCnn(width=1 / 4).features["2"].conv_a
        )
        x = (
            torch.randn(3, layer.filter.in_channels, 10, 12)
            .to(memory_format=torch.channels_last)
            .requires_grad_()
        )
    inputs = [x, *layer.parameters()]
    plain = torch.max(*functional.conv2d(*inputs, padding="same").chunk(2, 1))
    for found, expected in zip(
        *(torch.autograd.grad(y.square().sum(), inputs) for y in (layer(x), plain)), strict=True
    ):
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("architecture", ["edgeface-xs", "edgeface-s"])
def test_a_low_rank_gamma_checkpoint_loads(architecture, tmp_path):
    class LowRank(torch.nn.Sequential):
        def __init__(self, full):
            super().__init__()
            rank = max(2, int(0.6 * min(full.weight.shape)))
            self.linear1 = torch.nn.Linear(full.in_features, rank, bias=False)
            self.linear2 = torch.nn.Linear(rank, full.out_features)

    with seeded(0):
        network = timm.create_model(TIMM_NAMES[architecture], num_classes=512, ls_init_value=0.5)
        for name, layer in list(network.named_modules()):
            if isinstance(layer, torch.nn.Linear):
                network.set_submodule(name, LowRank(layer))
    torch.save({f"model.{k}": v for k, v in network.state_dict().items()}, tmp_path / "gamma.pt")
    encoder = nirvis.load_model(tmp_path / "gamma.pt").encoder
    pixels = list(np.random.default_rng(0).integers(0, 256, (2, 112, 112, 3), np.uint8))
    expected = network.eval()(torch.tensor(batch := encoder.batch_of(pixels))).detach()
    backbone = Backbone(encoder)
    for found in (encoder.network(batch)[0], backbone(backbone.batch_of(pixels)).detach()):
        np.testing.assert_allclose(found, expected, atol=1e-4)
