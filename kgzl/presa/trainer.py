"""One optimisation step of PReSA (Eq. 5-10)."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from kgzl import distributed
from kgzl.nn import contrastive_loss
from kgzl.presa.batches import Batch, Batches
from kgzl.presa.context import GraphContext
from kgzl.presa.encodings import Encodings
from kgzl.presa.features import Features
from kgzl.presa.model import Presa
from kgzl.presa.negatives import nearest_schemas, same_queries
from kgzl.presa.optimizer import Optimizer
from kgzl.storage.identity import digest
from kgzl.training import State, choose_precision

ENTITIES_AT_ONCE = 2048


class Trainer:
    """Attributes:
    learnt: every module that training changes.
    weights: their tensors, less an encoder's frozen layers.
    """

    def __init__(self, model: Presa, encodings: Encodings | None = None) -> None:
        self._model, self._config, self._network = model, model.config, model.network
        config, adapter = model.config, model.network.adapter
        self.precision = choose_precision(config.precision, model.device)
        self.batches = Batches(model.graph, config)
        self.random = self.batches.random
        with self._autocast():
            self._features = Features(model, self.batches.edges, encodings or Encodings())
        self._context = None
        if adapter is not None:
            adapter.calibrate(self._features.initial[: int(self.batches.edges[:, 0].max()) + 1])
        if adapter is not None and config.graph_context:
            texts = adapter.standardize(self._features.initial)[:, 0].contiguous()
            sizes = len(model.graph.relations), config.entity_dim
            self._context = GraphContext(self.batches.edges, texts, *sizes).to(model.device)

        encoders = model.encoders if config.tuned_layers else []
        self.learnt = nn.ModuleList(filter(None, [self._network, self._context, *encoders])).eval()
        self._optimizer = Optimizer(self.learnt, config, config.epochs * self.batches.per_epoch)
        frozen = {name for name, own in self.learnt.named_parameters() if not own.requires_grad}
        self.weights = {n: own for n, own in self.learnt.state_dict().items() if n not in frozen}
        distributed.copy_from_leader(self.weights.values())

    def new_epoch(self) -> list[Tensor]:
        return self.batches.new_epoch()

    def step(self, triples: Tensor) -> Tensor:
        """Learns from one batch of `new_epoch()`. Returns the loss."""
        self.learnt.train()
        loss = self.loss(self.batches.build(triples))
        self._optimizer.step(loss)
        self.learnt.eval()
        return distributed.total(loss.detach())

    def loss(self, batch: Batch) -> Tensor:
        """This process's term of the batch's loss: that of its queries, against all negatives.

        It encodes only its share of the entities, and gathers the rest.
        """
        config, network = self._config, self._network
        here = Batch(*(part.to(self._model.device) for part in vars(batch).values()))
        encoded, asked = (distributed.share(len(own)) for own in (batch.entities, batch.anchors))
        with self._autocast():
            context = self._context(batch.entities, batch, encoded) if self._context else None
            with self._own_dropout("entities"):
                roles = self._features.in_batch(batch, encoded)
            vectors = [distributed.gather(network.entities(p, context)) for p in roles]
            anchors = vectors[0].index_select(0, here.anchors[asked])
            with self._own_dropout("schemas"):
                pooled, relations, schema_of = self._features.schemas(batch)
            schemas = network.schemas(pooled, relations)

            expected = network.expect(anchors, schemas.index_select(0, schema_of[asked]))
            queries = network.queries(expected, anchors, here.relations[asked])
            logits = network.score(queries, network.candidates(vectors[-1]))
            ids = batch.entities[batch.anchors[asked]]
            logits = self._model.add_overlap(logits, here.relations[asked], ids, batch.entities)
            log_weights, left_out = here.log_weights, here.true_answers

            if config.guided_weight:
                guides = nearest_schemas(schemas)[schema_of]
                guided = network.expect(anchors, schemas.index_select(0, guides[asked]))
                guided = distributed.gather(guided)
                repeats = same_queries(here.anchors, schema_of, guides)
                repeats[1] += len(batch.entities)
                weight = log_weights.new_full((len(guided),), math.log(config.guided_weight))
                logits = torch.cat([logits, network.score(expected, guided)], dim=1)
                log_weights = torch.cat([log_weights, weight])
                left_out = torch.cat([left_out, repeats], dim=1)
        margin = config.margin * network.log_scale.exp()
        if not len(logits):  # there are more processes than queries
            return logits.sum()
        left_out = left_out[:, (asked.start <= left_out[0]) & (left_out[0] < asked.stop)]
        left_out[0] -= asked.start
        loss = contrastive_loss(logits, here.answers[asked], log_weights, left_out, margin)
        return loss * (len(logits) / len(batch.anchors))

    @torch.no_grad()
    def store_vectors(self) -> None:
        """Gives the model every entity's vectors, from the whole training graph."""
        parts, size = [], ENTITIES_AT_ONCE * distributed.size()
        with self._autocast():
            for entities in torch.arange(len(self._model.texts)).split(size):
                own = entities[distributed.share(len(entities))]
                context = self._context(own) if self._context else None
                roles = (self._network.entities(p, context) for p in self._features.of(own))
                parts.append(torch.stack(list(map(distributed.gather, roles))))
        self._model.set_vectors(torch.cat(parts, dim=1))

    def state_dict(self) -> State:
        return {"optimizer": self._optimizer.state_dict(), "dropout": self._dropout.get_state()}

    def load_state_dict(self, state: State) -> None:
        self._optimizer.load_state_dict(state["optimizer"])
        self._dropout.set_state(state["dropout"])

    @property
    def _dropout(self) -> torch.Generator:
        """Dropout takes no generator, and draws from its device's own."""
        device = self._model.device
        is_gpu = device.type == "cuda"
        return torch.cuda.default_generators[device.index] if is_gpu else torch.default_generator

    @contextmanager
    def _own_dropout(self, use: str) -> Iterator[None]:
        """Each process's encoders draw apart, and leave the generator the same in all of them."""
        if distributed.size() == 1 or not self._config.tuned_layers:
            yield
            return
        common = self._dropout.get_state()
        self._dropout.manual_seed(int(digest(self.random.get_state(), use, distributed.rank()), 16))
        yield
        self._dropout.set_state(common)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._model.device.type, torch.bfloat16, self.precision == "bfloat16")
