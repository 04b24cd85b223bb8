"""The seen relations that a model draws on for another, as in Figure 3 of the SAZRL paper."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from torch.nn.functional import cosine_similarity

from kgzl.model import Model
from kgzl.presa import Presa
from kgzl.report.attention import query_attention

Weights = Iterable[tuple[tuple[str, bool], float]]  # by relation, and whether it is reversed

MEASURES = {
    "sazrl": "attention, averaged over layers and heads",
    "sazrl-plus": "how much one of its facts counts for a pair, as in predict --explain",
    "presa": "cosine of the two relations' vectors",
}


@dataclass(frozen=True)
class Related:
    """`weights` has seen relations' names, the most related first."""

    name: str
    is_new: bool
    measure: str
    weights: list[tuple[str, float]]


def related_relations(model: Model, relation: str, heads: Sequence[str], top: int = 3) -> Related:
    """The mean over the queries (head, relation, ?). PReSA's weights do not depend on `heads`."""
    relation = model.find_relation(relation)
    is_new = relation not in model.graph.relation_ids
    means: dict[tuple[str, bool], float] = defaultdict(float)
    if isinstance(model, Presa):
        queries = [_cosines(model, relation)]
    elif model.takes_examples:
        found = model.resemblances(model.find_entities(heads), relation) if heads else []
        queries = [[((own.relation, own.reversed), own.weight) for own in one] for one in found]
    else:  # a seen relation has one query graph, whichever head is asked
        queries = [_attention(model, head, relation) for head in heads[: None if is_new else 1]]
    for own_weights in queries:
        for key, weight in own_weights:
            means[key] += weight / len(queries)
    others = sorted((key for key in means if key[0] != relation), key=lambda key: -means[key])
    weights = [
        (model.relation_name(label) + ", reversed" * is_reversed, means[label, is_reversed])
        for label, is_reversed in others[:top]
    ]
    return Related(model.relation_name(relation), is_new, MEASURES[model.kind], weights)


def _attention(model: Model, head: str, relation: str) -> Weights:
    found = query_attention(model, head, relation)
    return zip(((label, False) for label in found.relations), found.mean, strict=False)


def _cosines(model: Presa, relation: str) -> Weights:
    own, seen = model.encode_relations([relation]).cpu(), model.relation_vectors()
    keys = ((label, False) for label in model.graph.relations)
    return zip(keys, cosine_similarity(own, seen).tolist(), strict=True)
