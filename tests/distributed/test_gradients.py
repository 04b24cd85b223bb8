"""Two processes take the step that one takes on the same batch. One episode leaves a rank idle."""

import pytest
import torch

from tests.conftest import TINY
from tests.distributed import cases


def assert_same_step(found, expected):
    torch.testing.assert_close(*found, rtol=0, atol=0)
    assert found[0].keys() == expected.keys()
    largest = max(own.abs().max().item() for name, own in expected.items() if name != "loss")
    assert largest > 1e-5
    for name, own in expected.items():
        # Some gradients are zero but for rounding, such as that of attention's key bias.
        tolerance = 1e-4 * own.abs().max().item() + 1e-6 * largest
        torch.testing.assert_close({name: found[0][name]}, {name: own}, rtol=0, atol=tolerance)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_sazrl_takes_the_mean_of_its_episodes_own_gradients(ranks, count):
    singles, state = [], None
    for place in range(count):
        gradients, state = cases.sazrl_step([place], state)
        singles.append(gradients)
    expected = {name: sum(own[name] for own in singles) / count for name in singles[0]}
    assert_same_step([own["sazrl"][count - 1] for own in ranks], expected)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_sazrl_plus_takes_the_gradient_of_its_episodes_mean_loss(ranks, count):
    trainer, network, episodes = cases.plus_trainer()
    loss = trainer.losses(episodes[:count]).mean()
    loss.backward()
    expected = {name: own.grad for name, own in network.named_parameters() if own.grad is not None}
    found = [own["sazrl-plus"][count - 1] for own in ranks]
    assert_same_step(found, expected | {"loss": loss.detach()})


@pytest.mark.parametrize("name", cases.PRESA_STEPS)
def test_presa_meets_the_negatives_of_all_ranks(ranks, root, name):
    assert_same_step([own["presa"][name] for own in ranks], cases.presa_step(name, root / "steady"))


def test_encoders_never_repeat_a_dropout_mask(ranks):
    draws = [draw for own in ranks for draw in own["dropout"]]
    assert len(set(draws)) == len(draws) == 8  # ranks, steps, and entities or schemas


def test_sazrl_sends_only_the_rows_it_touched(ranks):
    small, large = ranks[1]["sent"]
    row = 4 * TINY.entity_dim + 8  # with its id
    # Negatives repeat less often in a larger table.
    assert 0 < small <= large <= small + TINY.num_negatives * row
