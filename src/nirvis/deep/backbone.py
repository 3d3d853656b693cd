"""A recogniser as a PyTorch module, from an ONNX encoder and back to one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Any

import torch
from torch import Tensor, nn

from nirvis.arrays import Pixels
from nirvis.deep.lightcnn import LightCnn
from nirvis.errors import NirvisError
from nirvis.models import OnnxEncoder
from nirvis.networks import graphs

TIMM_NAMES = {
    "edgeface-xxs": "edgenext_xx_small",
    "edgeface-xs": "edgenext_x_small",
    "edgeface-s": "edgenext_small",
    "edgeface-base": "edgenext_base",
}
_global_generator = Lock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Initialise layers reproducibly, and leave the caller's random state alone."""
    with _global_generator, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def _encoder_of(architecture: str, network: nn.Module) -> OnnxEncoder:
    tensors = {name: value.float().cpu().numpy() for name, value in network.state_dict().items()}
    return OnnxEncoder.from_tensors(architecture, tensors)


def untrained_light_cnn(variant: str, width: float, seed: int) -> OnnxEncoder:
    with seeded(seed):
        return _encoder_of(variant, LightCnn(variant, width))


class Backbone(nn.Module):
    def __init__(self, start: OnnxEncoder) -> None:
        super().__init__()
        if start.architecture is None:
            raise NirvisError("only EdgeFace and Light CNN networks can be fine-tuned")
        self.start = start
        self.architecture = start.architecture
        tensors = graphs.tensors_of(start.model())
        self.network: Any
        with seeded(0):
            if self.architecture in TIMM_NAMES:
                import timm

                self.network = timm.create_model(TIMM_NAMES[self.architecture], num_classes=512)
            else:
                self.network = LightCnn.shaped_for(self.architecture, tensors)
        self.network.load_state_dict(
            {k: torch.tensor(tensors[k]) for k in self.network.state_dict()}
        )
        self.network.to(memory_format=torch.channels_last)

    def batch_of(self, crops: Sequence[Pixels]) -> Tensor:
        """As bytes, which are a quarter as many to prepare and to send to a GPU."""
        return torch.from_numpy(self.start.stacked(crops))

    def features(self, batch: Tensor) -> Tensor:
        """The last map before the head."""
        feeding = self.start.preprocessing
        scaled = (batch.float() - feeding.mean) / feeding.std  # type: ignore[operator]
        # Not `contiguous`, which leaves a single channel's strides as they are.
        features: Tensor = self.network.forward_features(
            scaled.to(memory_format=torch.channels_last)
        )
        return features

    def feature_parameters(self) -> list[nn.Parameter]:
        """Θ: every parameter but the head's."""
        named = self.network.named_parameters()
        return [parameter for name, parameter in named if not name.startswith(("head.", "fc"))]

    def forward(self, batch: Tensor) -> Tensor:
        embedding: Tensor = self.network.forward_head(self.features(batch))
        return embedding

    def encoder(self) -> OnnxEncoder:
        return _encoder_of(self.architecture, self.network)
