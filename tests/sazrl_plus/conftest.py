import pytest

import kgzl
from tests.sazrl_plus.families import families


@pytest.fixture(scope="session")
def family_model():
    return kgzl.train(families()[0], epochs=2, device="cpu", progress=False)
