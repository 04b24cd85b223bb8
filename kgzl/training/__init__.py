"""What every model's training loop needs."""

from kgzl.training.adagrad import RowSparseAdagrad
from kgzl.training.checkpoints import Checkpoints
from kgzl.training.devices import Device, Precision, choose_device, choose_precision
from kgzl.training.early_stopping import EarlyStopping
from kgzl.training.epochs import Validation, run_epochs
from kgzl.training.progress import Progress
from kgzl.training.run import Run
from kgzl.training.run_folder import RunFolder
from kgzl.training.settings import check_settings
from kgzl.training.state import State, load_optimizer
from kgzl.training.trial import run_trial

__all__ = [
    "Checkpoints",
    "Device",
    "EarlyStopping",
    "Precision",
    "Progress",
    "RowSparseAdagrad",
    "Run",
    "RunFolder",
    "State",
    "Validation",
    "check_settings",
    "choose_device",
    "choose_precision",
    "load_optimizer",
    "run_epochs",
    "run_trial",
]
