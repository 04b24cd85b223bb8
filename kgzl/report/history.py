"""What a model's folder records of its training."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from kgzl.storage.files import DAMAGE, describe_damage
from kgzl.training.metrics_log import METRICS
from kgzl.training.run_folder import IDENTITY


@dataclass(frozen=True)
class History:
    """Attributes:
    curves: by phase and key of `metrics.jsonl`, the value in each epoch.
    data: the size and checksum of each part of the data that training was given.
    """

    curves: dict[tuple[str, str], dict[int, float]]
    data: dict[str, str]

    def has(self, prefix: str) -> bool:
        return any(key.startswith(prefix) for _, key in self.curves)


def read_history(folder: str | PathLike[str]) -> History:
    """Empty for a folder that `model.save` wrote. A damaged record is a ValueError."""
    metrics, identity = Path(folder) / METRICS, Path(folder) / IDENTITY
    history = History({}, {})
    try:
        for line in metrics.read_bytes().splitlines() if metrics.exists() else ():
            row = json.loads(line)
            phase, epoch = str(row.pop("phase")), int(row.pop("epoch"))
            for key, value in row.items():
                history.curves.setdefault((phase, key), {})[epoch] = float(value)
        if identity.exists():
            history.data.update(json.loads(identity.read_bytes())["data"])
    except DAMAGE as error:
        raise ValueError(
            f"The folder's {METRICS} or {IDENTITY} is damaged ({describe_damage(error)})."
        ) from error
    return history
