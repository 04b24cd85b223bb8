"""Results, as text or JSON. Of several processes, only the leader prints them."""

import json
from collections.abc import Sequence

from kgzl import distributed
from kgzl.evaluation import Classification, LinkBaseline, Result, metrics_table
from kgzl.model import Model


def print_ranking(
    model: Model,
    result: Result,
    baseline: Result,
    as_json: bool = False,
    groups: Sequence[str] = (),
) -> None:
    """`groups` names the result's breakdowns to add to the table; JSON has them all."""
    if not distributed.is_leader():
        return
    if as_json:
        beside = {"name": LinkBaseline.name, **baseline.overall()}
        print(json.dumps({"model": model.kind, **result.to_dict(), "baseline": beside}, indent=2))
        return
    print(result.protocol)
    print(metrics_table({model.kind: result.overall(), LinkBaseline.name: baseline.overall()}))
    for group in groups:
        parts = getattr(result, group).items()
        print(f"\n{metrics_table({name: part.overall() for name, part in parts})}")


def print_classification(
    model: Model, result: Classification, as_json: bool = False, per_relation: bool = False
) -> None:
    if not distributed.is_leader():
        return
    if as_json:
        print(json.dumps({"model": model.kind, **result.to_dict()}, indent=2))
        return
    print(f"{result.protocol}\naccuracy {result.accuracy:.3f} on {result.triples:,} triples")
    for relation, accuracy in result.per_relation.items() if per_relation else ():
        print(f"{accuracy:14.3f}  {relation}")
