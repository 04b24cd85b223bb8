"""Results, as text or JSON. Of several processes, only the leader prints them."""

import json
from collections.abc import Sequence

from kgzl import distributed
from kgzl.evaluation import Baseline, Classification, Result, metrics_table
from kgzl.model import Model


def print_ranking(
    model: Model,
    result: Result,
    baseline: Baseline[Result],
    as_json: bool = False,
    groups: Sequence[str] = (),
) -> None:
    """`groups` names the result's breakdowns to add to the table; JSON has them all."""
    if not distributed.is_leader():
        return
    if as_json:
        beside = {"name": baseline.name, **baseline.result.overall()}
        print(json.dumps({"model": model.kind, **result.to_dict(), "baseline": beside}, indent=2))
        return
    print(result.protocol)
    print(metrics_table({model.kind: result.overall(), baseline.name: baseline.result.overall()}))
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
    print(result.protocol)
    rows = {model.kind: result}
    if result.baseline:
        rows[result.baseline.name] = result.baseline.result
    width = max(map(len, rows))
    for name, row in rows.items():
        figures = f"accuracy {row.accuracy:.3f} on {row.triples:,} triples, AUC {_share(row.auc)}"
        print(f"{name:{width}}  {figures}")
    for notice in result.notices:
        print(notice)
    if per_relation:
        print(f"\n{'Accuracy':>8}{'AUC':>8}  Relation")
        for relation, accuracy in result.per_relation.items():
            remark = "  (accepts all)" * (relation in result.accepts_all)
            remark += "  (rejects all)" * (relation in result.rejects_all)
            auc = _share(result.auc_per_relation.get(relation))
            print(f"{accuracy:8.3f}{auc:>8}  {relation}{remark}")


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
