"""What the training graph says of an entity. A batch's own edges, its answers, are hidden."""

import itertools
from collections import defaultdict

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from kgzl.presa.batches import Batch


class Neighbours:
    """The entities whose names join a prompt (Eq. 1-2)."""

    def __init__(self, edges: Tensor, limit: int) -> None:
        self._limit = limit
        self._lists: dict[int, dict[int, None]] = defaultdict(dict)
        for anchor, answer in edges[edges[:, 0] != edges[:, 2], ::2].tolist() if limit else ():
            self._lists[anchor][answer] = None

    def of(self, entities: Tensor) -> list[list[int]]:
        return [self._first(entity, set()) for entity in entities.tolist()]

    def in_batch(self, batch: Batch) -> list[list[int]]:
        """Without any neighbour that a triple of the batch joins it to, by whatever relation."""
        ends = (batch.entities[end].tolist() for end in (batch.anchors, batch.answers))
        hidden = set(zip(*ends, strict=True))
        return [
            [] if as_new else self._first(entity, hidden)
            for entity, as_new in zip(batch.entities.tolist(), batch.as_new.tolist(), strict=True)
        ]

    def _first(self, entity: int, hidden: set[tuple[int, ...]]) -> list[int]:
        shown = (other for other in self._lists.get(entity, ()) if (entity, other) not in hidden)
        return list(itertools.islice(shown, self._limit))


class GraphContext(nn.Module):
    """A vector from an entity's neighbours' text, its relations, and a memory of its own.

    It is zero for an entity without edges, which is how a new one is treated.
    """

    HALF_TRUST = 5  # the degree at which the memory counts half; few edges would be learnt by heart
    _texts: Tensor
    _sums: Tensor

    def __init__(self, edges: Tensor, texts: Tensor, num_relations: int, dim: int) -> None:
        """`edges` is [2 T, 3] from `directed_edges`, and `texts` is [N, text_dim]."""
        super().__init__()
        (anchors, relations, answers), size = edges.numpy().T, len(texts)
        ones = np.ones(len(edges), np.float32)
        self._counts = csr_array((ones, (anchors, relations)), shape=(size, 2 * num_relations))
        sums = csr_array((ones, (anchors, answers)), shape=(size, size)) @ texts.cpu().numpy()
        self.register_buffer("_texts", texts, persistent=False)
        self.register_buffer("_sums", torch.from_numpy(sums), persistent=False)
        self.from_neighbours = nn.Linear(texts.shape[1], dim, bias=False)
        self.from_relations = nn.Linear(2 * num_relations, dim, bias=False)
        self.memory = nn.Embedding.from_pretrained(torch.zeros(size, dim), False, sparse=True)

    def forward(
        self, entities: Tensor, batch: Batch | None = None, part: slice = slice(None)
    ) -> Tensor:
        """[len(entities[part]), dim]. With a batch, `entities` must be its own."""
        device = self._sums.device
        counts = torch.from_numpy(self._counts[entities.numpy()].toarray())
        entities = entities.to(device)
        sums = self._sums.index_select(0, entities)
        if batch is not None:
            counts[batch.as_new] = 0
            counts.index_put_((batch.anchors, batch.relations), torch.tensor(-1.0), accumulate=True)
            answers = self._texts.index_select(0, entities[batch.answers])
            sums.index_add_(0, batch.anchors.to(device), answers, alpha=-1)
        entities, sums, counts = entities[part], sums[part], counts[part].clamp_(min=0).to(device)
        degrees = counts.sum(1, keepdim=True)
        return (
            self.from_neighbours(sums.mul_((degrees > 0) / degrees.clamp(min=1)))
            + self.from_relations(counts.log1p_())
            + self.memory(entities) * (degrees / (degrees + self.HALF_TRUST))
        )
