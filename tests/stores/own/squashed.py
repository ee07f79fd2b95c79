import torch

from gnngrid.variants import MLP


class Squashed(MLP):
    def forward(self, graph, h):
        return torch.tanh(super().forward(graph, h)) * 2
