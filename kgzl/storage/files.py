"""Files of tensors, and what to say when one cannot be written or read."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

# What parsing and assembling raise when a file's content is not as it was written.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError)


def write_tensors(
    path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    path.touch()
    usual = path.stat().st_mode  # safetensors leaves its file readable by the owner alone
    plain = {name: value.cpu().contiguous() for name, value in tensors.items()}
    safetensors.torch.save_file(plain, path, metadata)
    path.chmod(usual)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors, copied out of the memory map so that the file may go, and the metadata."""
    with safe_open(path, "pt") as file:
        names = file.keys()
        return {name: file.get_tensor(name).clone() for name in names}, file.metadata() or {}


def all_finite(tensors: Iterable[Tensor]) -> bool:
    """Looks only at each tensor's extremes, which takes no memory; a NaN shows in both."""
    floats = (tensor for tensor in tensors if tensor.is_floating_point() and tensor.numel())
    return all(extreme.isfinite() for tensor in floats for extreme in tensor.aminmax())


@contextmanager
def writing(what: str, folder: Path) -> Iterator[None]:
    """A full disk's own error names no file, or only a draft."""
    try:
        yield
    except (OSError, SafetensorError) as error:
        cause = getattr(error, "strerror", None) or error
        raise OSError(f"Could not write {what} to {folder} ({cause}).") from error


def describe_damage(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"
