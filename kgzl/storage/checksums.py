"""Tells whether a model folder still holds what was saved in it."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def checksums(files: Mapping[str, Path], manifest: Mapping[str, Any]) -> dict[str, str]:
    """Returns the SHA-256 of each file by its name, and that of the manifest's settings."""
    settings = json.dumps([manifest["config"], manifest.get("columns")], sort_keys=True)
    found = {"settings": hashlib.sha256(settings.encode()).hexdigest()}
    for name, path in files.items():
        with path.open("rb") as file:
            found[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def require_unchanged(files: Mapping[str, Path], manifest: Mapping[str, Any]) -> None:
    """Raises a ValueError that names the first part that lacks the manifest's checksum."""
    for name, checksum in checksums(files, manifest).items():
        if checksum != manifest["checksums"][name]:
            raise ValueError(f"the content of {name} has changed since the model was saved")
