"""Reads the known pairs that a user gives for the relation that is asked."""

from torch import Tensor

from kgzl.data import read_true_and_false_pairs
from kgzl.data.readers.formats import Source
from kgzl.prediction.matching import Matcher, find_relations

Examples = Source  # (head, tail) rows, or a file or a frame of them


def read_examples(
    matcher: Matcher, examples: Examples, relation: str, encoding: str | None
) -> tuple[Tensor, Tensor]:
    """Returns the [K, 2] (head, tail) ids of the true rows, and those of the false ones.

    Triples of another of the model's relations are refused.
    """

    def check_relation(named: str) -> None:
        if (found := find_relations(matcher.labels, named)) and relation not in found:
            raise ValueError(
                f"The examples are of the relation {found[0]!r}, but the query asks {relation!r}; "
                "to use them all the same, give only their heads and tails."
            )

    true, false = (
        matcher.entity_ids(end for pair in pairs for end in pair).view(-1, 2)
        for pairs in read_true_and_false_pairs(examples, encoding, check_relation)
    )
    return true, false
