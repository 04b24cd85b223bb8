import pytest

import kgzl
from tests.sazrl_plus.families import families


@pytest.fixture(scope="session")
def family_model():
    return kgzl.pretrained(families()[0], device="cpu")
