"""Every kind of output is blended and calibrated as a weighted sum of logits or numbers, and a bias."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize, nnls
from torch import Tensor

type Loss = Callable[[Tensor], Tensor]
"""From blended outputs to the sum of the held-out rows' losses."""

# The pull towards equal weights, in units of one row's loss. With few rows the blend is a plain mean.
PULL = 4.0
BIAS_PULL = 0.1
# A member with a smaller share is not worth training again, nor running for each prediction.
LEAST_SHARE = 0.05
# A weight of 0 would make NaN of a candidate that a member rules out with −inf.
LEAST_WEIGHT = 1e-6


@dataclass(frozen=True)
class Pool:
    members: list[int]
    """The places of those that have a part in it."""
    weights: list[float]
    shares: list[float]
    """The weights of the members once each is calibrated, as shares of their sum."""
    bias: list[float]

    def __call__(self, outputs: Sequence[Tensor]) -> Tensor:
        """`outputs` are those of its `members`."""
        total = torch.stack([weight * each for weight, each in zip(self.weights, outputs, strict=True)]).sum(
            0
        )
        return total + total.new_tensor(self.bias) if self.bias else total


def fitted_pool(outputs: Tensor, loss: Loss, has_bias: bool = True) -> Pool:
    """`outputs` are (members, rows, columns). Each is scaled by itself first, so that weights compare."""
    scales = np.array([_weights(each[None], loss, has_bias)[0][0] for each in outputs])
    scaled = outputs * outputs.new_tensor(scales)[:, None, None]
    weights, bias = _weights(scaled, loss, has_bias)
    # A member that knows nothing is scaled to a constant, and would keep the weight that it starts with.
    says = weights * (scaled - scaled.mean(dim=1, keepdim=True)).square().mean(dim=(1, 2)).sqrt().numpy()
    kept = np.flatnonzero((says >= LEAST_SHARE * says.sum()) | (says == says.max()))
    if len(kept) < len(outputs):
        weights, bias = _weights(scaled[kept], loss, has_bias)
    return Pool(kept.tolist(), (weights * scales[kept]).tolist(), (weights / weights.sum()).tolist(), bias)


def weighted_mean(errors: np.ndarray) -> Pool:
    """The weights that sum to 1 and have the least squared error. `errors` are (members, labels)."""
    count = len(errors)
    unit = max(np.sqrt(np.square(errors).mean(axis=1).min()), 1e-12)
    # Least squares, with rows for the pull, and a heavy one for the sum.
    heavy = 100 * np.sqrt(errors.shape[1])
    terms = np.vstack([errors.T / unit, np.sqrt(PULL) * np.eye(count), np.full(count, heavy)])
    wanted = np.r_[np.zeros(errors.shape[1]), np.full(count, np.sqrt(PULL) / count), heavy]
    weights = nnls(terms, wanted)[0]
    kept = np.flatnonzero(weights >= LEAST_SHARE * weights.sum())
    shares = (weights[kept] / weights[kept].sum()).tolist()
    return Pool(kept.tolist(), shares, shares, [])


@torch.enable_grad()
def _weights(outputs: Tensor, loss: Loss, has_bias: bool) -> tuple[np.ndarray, list[float]]:
    count, rows, columns = outputs.shape

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        free = torch.tensor(values, dtype=outputs.dtype, requires_grad=True)
        weights, bias = free[:count], free[count:]
        blended = torch.tensordot(weights, outputs, dims=1) + (bias if has_bias else 0)
        total = loss(blended) + PULL * (weights - 1 / count).square().sum() + BIAS_PULL * bias.square().sum()
        (total / rows).backward()
        assert free.grad is not None
        return total.item() / rows, free.grad.double().numpy()

    start = np.r_[np.full(count, 1 / count), np.zeros(columns * has_bias)]
    bounds = [(LEAST_WEIGHT, None)] * count + [(None, None)] * (len(start) - count)
    found = minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return found[:count], found[count:].tolist()
