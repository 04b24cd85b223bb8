"""Uses kgzl's op and attention layer inside another model, on the generated `sample` graph.

The model describes each relation by its place in the relation graph alone, so it has no parameter
for any one relation, and scores triples with DistMult.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

import kgzl
from kgzl.graph import Edges
from kgzl.nn import RelationAttention
from kgzl.ops import RelationGraph, from_pyg, relation_similarity

DIM, NUM_BINS = 64, 8


class RelationGraphModel(nn.Module):
    def __init__(self, num_entities: int) -> None:
        super().__init__()
        self.entities = nn.Embedding(num_entities, DIM)
        nn.init.normal_(self.entities.weight, std=0.1)
        self.bin_features = nn.EmbeddingBag(NUM_BINS, DIM)
        self.layers = nn.ModuleList(RelationAttention(DIM, 4, NUM_BINS) for _ in range(2))
        self.output = nn.Linear(DIM, DIM)

    def forward(self, graph: RelationGraph, heads: Tensor, relations: Tensor) -> Tensor:
        """[B, num_entities] scores of every tail."""
        rows, columns = graph.edge_index
        size = graph.num_relations
        edges = Edges.between(columns, rows, size, size)  # or graph.to_dgl()
        # A relation starts from the mean feature of its edges' bins.
        hidden = self.bin_features(graph.bin, torch.searchsorted(rows, torch.arange(size)))
        for layer in self.layers:
            hidden = layer(edges, hidden, graph.bin)
        return (self.entities(heads) * self.output(hidden)[relations]) @ self.entities.weight.T


def main() -> None:
    torch.manual_seed(0)
    facts = kgzl.load_dataset("sample").train
    edge_index, edge_type = facts.triples[:, ::2].T, facts.triples[:, 1]  # as PyG holds a graph

    triples, num_relations, ptr = from_pyg(edge_index, edge_type, add_inverse=True)
    graph = relation_similarity(triples, num_relations, ptr=ptr, num_bins=NUM_BINS)
    print(f"sample (generated): {num_relations} relations with inverses, {len(graph.weight)} edges")

    model = RelationGraphModel(len(facts.entities))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    heads, relations, tails = triples.T
    for step in range(101):
        loss = F.cross_entropy(model(graph, heads, relations), tails)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 25 == 0:
            print(f"step {step:3}  training loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
