"""Models without a neural network, which a GNN has to beat."""

from .constant import Constant
from .forest import Forest
from .label_propagation import LabelPropagation
from .svm import SVM

__all__ = ["SVM", "Constant", "Forest", "LabelPropagation"]
