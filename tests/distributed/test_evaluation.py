from collections import Counter

import pytest

from tests.distributed import cases


@pytest.fixture(scope="module")
def alone(root):
    return cases.evaluations(root)


@pytest.mark.parametrize("name", ["pools", "both ends", "lists", "one query", "classification"])
def test_each_query_is_scored_and_counted_once(ranks, alone, name):
    first, second = (own["evaluations"][name] for own in ranks)
    assert first["result"] == second["result"] == alone[name]["result"]
    assert Counter(first["asked"] + second["asked"]) == Counter(alone[name]["asked"])
    assert first["asked"] or name == "one query"
    assert second["asked"]
