"""The vectors of chosen relations and schemas, without computing all the others."""

from collections.abc import Sequence

import torch
from torch import Tensor

from kgzl.model import Model
from kgzl.presa import Presa
from kgzl.sazrl import Sazrl
from kgzl.sazrl_plus import SazrlPlus

Schema = tuple[tuple[str, ...], str]  # a head's types, and a relation


@torch.no_grad()
def relation_vectors(model: Model, relations: Sequence[str]) -> Tensor:
    """The rows of `model.relation_vectors()` for these seen relations."""
    if isinstance(model, Presa):
        return schema_vectors(model, [((), relation) for relation in relations])
    if isinstance(model, Sazrl):
        anyone = torch.zeros(1, dtype=torch.int64)
        return torch.cat([model.infer_relation(anyone, own, "tail") for own in relations]).cpu()
    assert isinstance(model, SazrlPlus)
    ids, encode = (model.graph.relation_ids[own] for own in relations), model.network.encode_pairs
    return torch.cat([encode(model.background, own, model.census.pairs[own]) for own in ids]).cpu()


@torch.no_grad()
def schema_vectors(model: Presa, schemas: Sequence[Schema]) -> Tensor:
    """e_r for tail queries. A relation may be new."""
    seen = model.graph.relation_ids
    ids = torch.tensor([2 * seen.get(relation, len(seen)) for _, relation in schemas])
    pooled = model.schema_encoder([model.schema_prompt(*schema, "tail") for schema in schemas])
    return model.network.schemas(pooled, ids.to(model.device)).cpu()
