"""Runs the CUDA kernels' own source on the CPU, under sanitizers, against the CPU ops."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kgzl.ops import native

ROOT = Path(__file__).parents[2]
HARNESS = Path("tests", "cuda", "harness")

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the harness needs Linux")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """A copy of the sources, so that a test may break them."""
    root = tmp_path_factory.mktemp("harness")
    for folder in ("csrc", HARNESS):
        shutil.copytree(ROOT / folder, root / folder)
    subprocess.run(["cmake", "-GNinja", "-S", root / HARNESS, "-B", root / "build"], check=True)
    return root


def compare(tree, group):
    subprocess.run(["cmake", "--build", tree / "build"], check=True)
    command = [tree / "build" / "compare", group]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    "group", ["cooccurrence", "jaccard", "ppmi", "wide", "bins", "subgraphs", "faults"]
)
def test_kernels_give_the_bytes_of_the_cpu_ops(tree, group):
    result = compare(tree, group)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("dense_product", "= own;\n    __syncthreads();", "= own;"),
        ("row_product", "int64_t>(context, nodes.size + 1)", "int64_t>(context, nodes.size)"),
        ("row_product", "read(context, tally.num_edges)", "*tally.num_edges"),
        ("rank_bins", "32 + bits_below", "31 + bits_below"),
    ],
    ids=["missing barrier", "overrun", "host reads device memory", "too few bits sorted"],
)
def test_the_harness_catches_a_broken_kernel(tree, name, right, wrong):
    path = tree / "csrc" / "cuda" / f"{name}.cu"
    source = path.read_text()
    assert right in source
    path.write_text(source.replace(right, wrong))
    try:
        assert compare(tree, "cooccurrence").returncode != 0
    finally:
        path.write_text(source)


@pytest.mark.skipif(os.environ.get("KGZL_CUDA") != "1", reason="KGZL_CUDA=1 was not asked for")
def test_the_build_has_the_kernels():
    assert native.extension.has_cuda
