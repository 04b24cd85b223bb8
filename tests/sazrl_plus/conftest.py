import pytest

import kgzl
from tests.sazrl_plus.families import families
from tests.sazrl_plus.towns import flawed_facts, model_of


@pytest.fixture(scope="session")
def family_model():
    return kgzl.pretrained(families()[0], device="cpu")


@pytest.fixture(scope="session")
def shared_towns():
    return model_of(flawed_facts())


@pytest.fixture
def towns(shared_towns):
    """A copy that a test may update."""
    return shared_towns.snapshot()


@pytest.fixture
def towns_folder(towns, tmp_path):
    towns.save(tmp_path / "towns")
    return str(tmp_path / "towns")
