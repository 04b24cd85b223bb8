"""What every model's training loop needs."""

from kgzl.training.adagrad import RowSparseAdagrad
from kgzl.training.devices import Device, choose_device
from kgzl.training.early_stopping import EarlyStopping
from kgzl.training.progress import Progress
from kgzl.training.storage import SavedModel

__all__ = ["Device", "EarlyStopping", "Progress", "RowSparseAdagrad", "SavedModel", "choose_device"]
