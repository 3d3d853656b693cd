"""The loss for tuning a network that already tells people apart."""

from torch import Tensor
from torch.nn import functional

_SCALE = 16.0


def margin_loss(cosines: Tensor, labels: Tensor, margin: float) -> Tensor:
    """Softmax in which the right class must win by a margin, or there is little to learn."""
    margins = cosines.new_zeros(cosines.shape).scatter(1, labels[:, None], margin)
    return functional.cross_entropy(_SCALE * (cosines - margins), labels)
