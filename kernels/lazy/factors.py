"""A product that is not yet multiplied out."""

from typing import NamedTuple

import torch
from torch import Tensor


class Factors(NamedTuple):
    """`narrow @ matrix`, such as bonds' one-hot codes and their embeddings."""

    narrow: Tensor
    matrix: Tensor

    @property
    def shape(self) -> torch.Size:
        return self.narrow.shape[:1] + self.matrix.shape[1:]

    def to_dense(self) -> Tensor:
        return self.narrow @ self.matrix
