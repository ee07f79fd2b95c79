"""GRAND's loss on unlabelled nodes (Feng et al. 2020): noisy views of a graph should agree, and be sure."""

import torch
from torch import Tensor

from ..data.datasets import TargetKind


def disagreement(outputs: Tensor, kind: TargetKind, temperature: float) -> Tensor:
    """The mean squared distance of each view's prediction from the views' sharpened mean.

    `outputs` is (views, nodes, outputs). Sharpening raises probabilities to the power 1 / temperature, and
    scales them to sum to 1 again. A regression has nothing to sharpen.
    """
    if kind == "regression":
        return (outputs - outputs.detach().mean(dim=0)).square().sum(dim=2).mean()
    # torch's softmax is several times as fast over an axis that is not the short, last one.
    logits = outputs.transpose(1, 2).contiguous()
    probabilities = logits.softmax(dim=1) if kind == "classes" else logits.sigmoid()
    with torch.no_grad():
        mean = probabilities.mean(dim=0)
        if kind == "classes":
            target = (mean.log() / temperature).softmax(dim=0)
        else:
            target = (mean.logit() / temperature).sigmoid()
    return (probabilities - target).square().sum(dim=1).mean()
