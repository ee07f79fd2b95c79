"""Models without a neural network, which a GNN has to beat."""

from .common_neighbours import CommonNeighbours
from .constant import Constant
from .forest import Forest
from .gaussian_process import GaussianProcess
from .label_propagation import LabelPropagation
from .svm import SVM

__all__ = ["SVM", "CommonNeighbours", "Constant", "Forest", "GaussianProcess", "LabelPropagation"]
