import numpy as np
import pytest
import torch

from kgzl.report import entity_map, maps, related_relations, relation_map, schema_map


@pytest.mark.parametrize("kind", ["model", "plus", "presa"])
def test_relation_vectors_are_the_models_own(request, kind):
    model = request.getfixturevalue(kind)
    chosen = model.encode_relations(model.graph.relations[3:0:-1])
    torch.testing.assert_close(chosen, model.relation_vectors()[[3, 2, 1]])


def test_only_a_sample_is_projected_and_each_point_is_its_own(model, monkeypatch):
    monkeypatch.setattr(maps, "project", lambda vectors: vectors)
    found = entity_map(model, at_most=20)
    ids = model.find_entities(found.names)
    assert torch.equal(found.points, model.entity_vectors()[ids])
    assert found.description.startswith("A random sample of 20 of the 393 entities")
    for own, group in zip(ids.tolist(), found.groups, strict=True):
        assert group == model.texts[own].types[-1]
    assert len(relation_map(model, at_most=4).points) == 4


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_few_or_equal_vectors_have_a_place(count):
    points = maps.project(torch.eye(count).repeat(2, 1))
    assert np.isfinite(points).all()
    assert len(np.unique(points, axis=0)) == count
    np.testing.assert_array_equal(points[:count], points[count:])


def test_presa_has_schemas_and_relates_by_cosine(presa, model):
    assert "person | Employer" in schema_map(presa).names
    with pytest.raises(ValueError, match="sazrl model has no schemas"):
        schema_map(model)
    vectors = torch.nn.functional.normalize(presa.relation_vectors())
    cosines = (vectors[1:] @ vectors[0]).tolist()
    found = related_relations(presa, presa.graph.relations[0], [], top=1).weights
    name = presa.relation_name(presa.graph.relations[1 + np.argmax(cosines)])
    assert found == [(name, pytest.approx(max(cosines), abs=1e-5))]
