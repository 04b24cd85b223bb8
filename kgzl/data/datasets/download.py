"""Fetches files that are pinned to a commit, and checks each against its git blob id."""

import hashlib
import http.client
import os
import urllib.request
from dataclasses import dataclass

from tqdm import tqdm

HOST = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 20
MAX_BYTES = 2**28  # far above any pinned file


class DownloadError(OSError):
    """A data set's file could not be fetched, or was not the pinned one."""


@dataclass(frozen=True)
class PinnedFile:
    path: str  # owner/repository/commit/...
    blob_id: str

    def fetch(self) -> bytes:
        url = f"{(os.environ.get('KGZL_MIRROR') or HOST).rstrip('/')}/{self.path}"
        try:
            data = _get(url)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise DownloadError(f"could not download {url} ({error})") from error
        if blob_id(data) != self.blob_id:
            raise DownloadError(f"{url} is not the pinned file with blob id {self.blob_id}")
        return data


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def _get(url: str) -> bytes:
    data = bytearray()
    with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        size = int(response.headers.get("Content-Length", 0))
        name = url.rpartition("/")[2]
        with tqdm(desc=name, total=size, unit="B", unit_scale=True, disable=None) as progress:
            while chunk := response.read(2**20):
                data += chunk
                progress.update(len(chunk))
                if len(data) > MAX_BYTES:
                    raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
    return bytes(data)
