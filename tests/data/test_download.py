import gzip
import http.server
import json
import re
import tarfile

import pytest

from kgzl import load_dataset
from kgzl.data import DownloadError
from kgzl.data.datasets import catalog, download, nell_zs

TASKS = {
    "train": {"in": [["c:city:a", "in", "c:land:x"], ["c:city:b", "in", "c:land:y"]]},
    "valid": {"near": [["c:city:a", "near", "c:city:b"]]},
    "test": {"visits": [["c:city:a", "visits", "c:land:y"]]},
}


@pytest.fixture
def mirror(server, monkeypatch):
    """A folder, served on loopback as the mirror."""
    monkeypatch.setenv("KGZL_MIRROR", server.url)
    monkeypatch.delenv("KGZL_DATA", raising=False)
    return server.root


@pytest.fixture
def pinned(mirror, monkeypatch):
    for split, tasks in TASKS.items():
        data = json.dumps(tasks).encode()
        (mirror / split).write_bytes(data)
        monkeypatch.setitem(
            nell_zs.FILES, split, download.PinnedFile(split, download.blob_id(data))
        )
    return mirror


@pytest.fixture(scope="module")
def upstream(benchmark_data):
    """The published files' contents by URL path."""
    contents = {}
    for path in (benchmark_data / "upstream.tar.xz", benchmark_data / "more-graphs.tar.xz"):
        if not path.exists():
            pytest.skip(f"KGZL_DATA has no {path.name}")
        with tarfile.open(path) as archive:
            contents |= {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    return contents


@pytest.fixture
def published(upstream, mirror, monkeypatch):
    """The mirror, answering with the published files."""

    def send(handler):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(upstream[handler.path.removeprefix("/")])

    monkeypatch.setattr(http.server.SimpleHTTPRequestHandler, "do_GET", send)


def test_blob_id_is_gits():
    assert download.blob_id(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_a_download_is_converted_and_cached(pinned):
    data = load_dataset("nell-zs")
    assert data.split("test").to_labels() == [("c:city:a", "visits", "c:land:y")]
    assert data.pools == {"near": ["c:city:a", "c:city:b"], "visits": ["c:land:x", "c:land:y"]}
    (pinned / "train").unlink()
    assert len(load_dataset("nell-zs").train) == 2


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda path: path.unlink(), "404"), (lambda path: path.write_text("{}"), "not the pinned")],
)
def test_a_failed_download_is_an_error_and_caches_nothing(pinned, tmp_path, spoil, message):
    spoil(pinned / "test")
    with pytest.raises(DownloadError, match=message):
        load_dataset("nell-zs")
    assert not list(tmp_path.glob("cache/*"))


def test_an_endless_download_is_cut_off(pinned, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 10)
    with pytest.raises(DownloadError, match="larger than 10 bytes"):
        load_dataset("nell-zs")


def test_the_data_folder_comes_before_the_cache(pinned, tmp_path, monkeypatch):
    load_dataset("nell-zs")
    (tmp_path / "data" / "nell-zs").mkdir(parents=True)
    (tmp_path / "data" / "nell-zs" / "train.tsv").write_text("a\tr\tb\n")
    monkeypatch.setenv("KGZL_DATA", str(tmp_path / "data"))
    assert load_dataset("nell-zs").train.to_labels() == [("a", "r", "b")]


def test_nell_converts_to_the_benchmark(benchmark_data, nell, upstream, published, monkeypatch):
    listed = (benchmark_data / "upstream.tsv").read_text()
    assert all(f"{download.HOST}/{f.path}\t{f.blob_id}" in listed for f in nell_zs.FILES.values())
    # The archive's train file has the same triples under another order of keys.
    train = nell_zs.FILES["train"].path
    own_id = download.blob_id(upstream[train])
    monkeypatch.setitem(nell_zs.FILES, "train", download.PinnedFile(train, own_id))

    data = load_dataset("nell-zs")
    for split in nell.splits:
        assert set(data.split(split).to_labels()) == set(nell.split(split).to_labels())
    assert {r: set(pool) for r, pool in data.pools.items()} == {
        r: set(pool) for r, pool in nell.pools.items()
    }


@pytest.mark.parametrize("name", [name for name in catalog.DOWNLOADS if name != "nell-zs"])
def test_a_set_converts_to_the_benchmarks_files(name, benchmark_data, published):
    """The same rows in the same order, so that ids and seeded runs agree too."""
    expected = sorted((benchmark_data / name).glob("*.tsv.gz"))
    if not expected:
        pytest.skip(f"KGZL_DATA has no {name}")
    load_dataset(name)
    converted = sorted((catalog.cache_folder() / name).iterdir())
    assert [path.name for path in converted] == [path.stem for path in expected]
    for ours, theirs in zip(converted, expected, strict=True):
        # Some of HumanWiki's lists of types hold an empty one, which kgzl leaves out.
        rows = re.sub(rb"(?m)(?<=[\t|])\|+|\|+$", b"", gzip.decompress(theirs.read_bytes()))
        assert ours.read_bytes().splitlines() == rows.splitlines()
