"""SAZRL written from the paper in plain SciPy and PyTorch: the baseline for kgzl's speed.

It does no needless work (adjacency is built once, and everything is vectorised), but it follows
the algorithms as printed: one graph for each query, and separate negatives for each triple.
"""

import numpy as np
import scipy.sparse
import torch
from plain_relation_graphs import scipy_relation_graph
from torch import Tensor, nn
from torch.nn import functional as F

from kgzl import KnowledgeGraph, SazrlConfig


class Layer(nn.Module):
    """Eq. 5-7, with U split in two so that nodes are projected, and not edges."""

    def __init__(self, config: SazrlConfig) -> None:
        super().__init__()
        dim, self.heads = config.hidden_dim, config.num_heads
        self.slope = config.negative_slope
        self.u_target, self.u_source, self.w, self.k = (
            nn.Linear(dim, dim, bias=False) for _ in range(4)
        )
        self.a = nn.Parameter(nn.init.xavier_uniform_(torch.empty(self.heads, dim // self.heads)))
        self.o = nn.Parameter(torch.zeros(config.num_bins, self.heads))

    def forward(self, h: Tensor, rows: Tensor, columns: Tensor, bins: Tensor) -> Tensor:
        c = self.u_target(h).index_select(0, rows) + self.u_source(h).index_select(0, columns)
        logits = (F.leaky_relu(c, self.slope).view(-1, *self.a.shape) * self.a).sum(-1)
        exp = (logits + self.o[bins] - logits.detach().max()).exp()
        alpha = exp / exp.new_zeros(len(h), self.heads).index_add(0, rows, exp)[rows]
        messages = self.w(h).index_select(0, columns).view(-1, *self.a.shape) * alpha[..., None]
        return F.relu(self.k(h).index_add(0, rows, messages.flatten(1)))


class PlainSazrl(nn.Module):
    def __init__(self, graph: KnowledgeGraph, config: SazrlConfig, device: torch.device) -> None:
        super().__init__()
        self.device = device
        self.config, self.rng = config, np.random.default_rng(config.seed)
        self.triples = graph.triples.numpy()
        self.num_entities, self.new_relation = len(graph.entities), len(graph.relations)
        self.neighbours = self._adjacency(self.triples)
        heads, size = self.triples[:, 0], len(graph)
        self.by_head = scipy.sparse.csr_array(
            (np.ones(size, bool), (heads, np.arange(size))), (self.num_entities, size)
        )

        self.x = nn.init.xavier_uniform_(torch.empty(self.new_relation + 1, config.feature_dim))
        self.w_in = nn.Linear(config.feature_dim, config.hidden_dim, bias=False)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.num_layers))
        self.p = nn.Linear(config.hidden_dim, config.entity_dim, bias=False)
        self.v = nn.Embedding(self.num_entities, config.entity_dim)
        nn.init.normal_(self.v.weight, std=config.entity_init)
        self.x = self.x.to(device)
        self.to(device)
        self.optimizer = torch.optim.Adagrad(self.parameters(), config.learning_rate)

    def step(self, relation: int, pairs: Tensor) -> float:
        """Algorithm 1, lines 4-34."""
        config, (heads, tails) = self.config, pairs.T
        queries = np.full((2, len(pairs), 3), [-1, self.new_relation, -1])
        queries[0, :, 0], queries[1, :, 2] = heads.cpu(), tails.cpu()
        neighbours = self._adjacency(self.triples[self.triples[:, 1] != relation])
        z = self._relation_vector(queries.reshape(-1, 3), neighbours, relation)

        h, t = self.v(heads), self.v(tails)
        false_heads, false_tails = torch.randint(
            self.num_entities, (2, len(pairs), config.num_negatives // 2), device=self.device
        )
        negative = torch.cat(
            [self.v(false_heads) @ (t * z)[..., None], self.v(false_tails) @ (h * z)[..., None]], 1
        ).squeeze(-1)
        p = (config.temperature * negative.detach()).softmax(1)
        loss = -(F.logsigmoid((h * z * t).sum(1)) + (p * F.logsigmoid(-negative)).sum(1)).mean()
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters(), config.max_gradient_norm)
        self.optimizer.step()
        return loss.item()

    @torch.no_grad()
    def rank(self, head: int, tail: int, pool_vectors: Tensor, filtered: Tensor) -> float:
        """Algorithm 2, lines 3-21. `filtered` lists the places in the pool of the true tails."""
        query = np.array([[head, self.new_relation, -1]])
        probe = self.v.weight[head] * self._relation_vector(query, self.neighbours, hidden=-1)
        scores, own = pool_vectors @ probe, self.v.weight[tail] @ probe
        scores[filtered] = -torch.inf
        return 1 + (scores > own).sum().item() + (scores == own).sum().item() / 2

    def _adjacency(self, triples: np.ndarray) -> scipy.sparse.csr_array:
        shape = self.num_entities, self.num_entities
        links = scipy.sparse.csr_array((np.ones(len(triples), bool), triples[:, ::2].T), shape)
        return links + links.T

    def _relation_vector(
        self, queries: np.ndarray, neighbours: scipy.sparse.csr_array, hidden: int
    ) -> Tensor:
        member = np.zeros(self.num_entities, bool)
        frontier = np.setdiff1d(queries[:, ::2], [-1])
        member[frontier] = True
        for _ in range(self.config.hops):
            found = np.unique(np.concatenate([[], *self._sample(neighbours, frontier)])).astype(int)
            frontier = found[~member[found]]
            member[frontier] = True
        facts = self.triples[self.by_head[np.flatnonzero(member)].indices]
        facts = np.concatenate([queries, facts[member[facts[:, 2]] & (facts[:, 1] != hidden)]])

        relations, facts[:, 1] = np.unique(facts[:, 1], return_inverse=True)
        rows, columns, _, bins = scipy_relation_graph(facts, len(relations), self.config.num_bins)
        edges = [
            torch.from_numpy(part).to(self.device, torch.int64) for part in (rows, columns, bins)
        ]
        h = self.w_in(self.x[relations])
        for layer in self.layers:
            h = layer(h, *edges)
        return self.p(h[-1])

    def _sample(self, neighbours: scipy.sparse.csr_array, entities: np.ndarray) -> list[np.ndarray]:
        fanout, ptr = self.config.fanout, neighbours.indptr
        lists = (
            neighbours.indices[a:b] for a, b in zip(ptr[entities], ptr[entities + 1], strict=True)
        )
        return [x if len(x) <= fanout else self.rng.choice(x, fanout, replace=False) for x in lists]
