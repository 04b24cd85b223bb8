"""The paper's equations written out literally, sharing no code with the package."""

import math

import numpy as np
import torch


def random_triples(rng, size, num_entities, num_relations, open_ends=0.0):
    """Skewed towards low ids, so that there are hubs, repeats and rare relations."""
    bounds = np.array([num_entities, num_relations, num_entities])
    triples = (rng.random((size, 3)) ** 2 * bounds).astype(np.int64)
    triples[:, ::2][rng.random((size, 2)) < open_ends] = -1
    return triples


def similarity(triples, num_relations, measure="cooccurrence"):
    """[R, R] float64: Eq. 2-4, 12-16 or 17-24."""
    triples = np.asarray(triples).reshape(-1, 3)
    total = np.zeros((num_relations, num_relations))
    for side in (0, 2):
        rows = triples[triples[:, side] != -1]
        entities, index = np.unique(rows[:, side], return_inverse=True)
        m = np.zeros((len(entities), num_relations))
        np.add.at(m, (index, rows[:, 1]), 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            total += np.nan_to_num(_MEASURES[measure](m))
    return total


def _cooccurrence(m):
    return m.T @ (m / m.sum(1, keepdims=True) ** 2)


def _jaccard(m):
    member = (m > 0).astype(float)
    both = member.T @ member
    return both / (member.sum(0)[:, None] + member.sum(0) - both)


def _ppmi(m):
    ratio = m * m.sum() / np.outer(m.sum(1), m.sum(0))
    phi = np.where(ratio > 1, np.log(ratio), 0)
    norms = np.linalg.norm(phi, axis=0)
    return phi.T @ phi / np.outer(norms, norms)


_MEASURES = {"cooccurrence": _cooccurrence, "jaccard": _jaccard, "ppmi": _ppmi}


def bins(weights, num_bins):
    """Eq. 7, counted from zero."""
    weights = np.asarray(weights, dtype=np.float32)
    larger = len(weights) - np.searchsorted(np.sort(weights), weights, side="right")
    return [-(-(1 + int(count)) * num_bins // len(weights)) - 1 for count in larger]


def subgraph(triples, seeds, hidden, hops):
    """Eq. 1 with no cap on neighbours, as a sorted list."""
    background = [(h, r, t) for h, r, t in np.asarray(triples).tolist() if r != hidden]
    members = set(seeds)
    for _ in range(hops):
        members |= {e for h, _, t in background if h in members or t in members for e in (h, t)}
    return sorted((h, r, t) for h, r, t in background if h in members and t in members)


def attention(layer, h, bin_matrix):
    """Eq. 5-7 for each node and head in turn. `bin_matrix[k, j]` is -1 where there is no edge."""
    u_source, w = layer.from_source.chunk(2)
    u_target, k_matrix = layer.from_target.chunk(2)
    u = torch.cat([u_target, u_source], dim=1)
    num_heads, width = layer.attention.shape
    updated = []
    for k in range(len(h)):
        neighbours = [j for j in range(len(h)) if bin_matrix[k, j] >= 0]
        sums = []
        for head in range(num_heads):
            part = slice(head * width, (head + 1) * width)
            exponentials = []
            for j in neighbours:
                c = u[part] @ torch.cat([h[k], h[j]])
                c = torch.where(c > 0, c, layer.negative_slope * c)
                bias = layer.bin_bias[bin_matrix[k, j], head]
                exponentials.append(torch.exp(layer.attention[head] @ c + bias))
            total = h.new_zeros(width)
            for j, value in zip(neighbours, exponentials, strict=True):
                total = total + value / sum(exponentials) * (w[part] @ h[j])
            sums.append(total)
        updated.append(torch.relu(torch.cat(sums) + k_matrix @ h[k]))
    return torch.stack(updated)


def adversarial_loss(positive, negatives, temperature):
    """Eq. 9-11 for one triple, on Python floats."""
    a = [math.exp(temperature * f) for f in negatives]
    terms = (a_n / sum(a) * _log_sigmoid(-f) for a_n, f in zip(a, negatives, strict=True))
    return -_log_sigmoid(positive) - sum(terms)


def _log_sigmoid(x):
    return math.log(1 / (1 + math.exp(-x)))
