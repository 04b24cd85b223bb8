import pytest
import torch
from torch.nn import functional as F

from kgzl.ops.attention_logits import attention_logits


@pytest.mark.parametrize(("num_edges", "heads", "width"), [(0, 2, 3), (9, 1, 1), (4000, 5, 75)])
def test_matches_plain_torch_with_gradients(num_edges, heads, width, set_threads):
    set_threads(3)
    torch.manual_seed(0)
    source, target = torch.randint(30, (num_edges,)), torch.randint(20, (num_edges,))
    u, v, a = values = [
        torch.randn(*rows, heads, width, requires_grad=True) for rows in ([30], [20], [])
    ]
    actual = attention_logits(source, target, u, v, a, 0.3)
    expected = (F.leaky_relu(u[source] + v[target], 0.3) * a).sum(-1)
    direction = torch.randn(heads, num_edges).T
    torch.testing.assert_close(
        [actual, *torch.autograd.grad(actual, values, direction)],
        [expected, *torch.autograd.grad(expected, values, direction)],
        atol=1e-3,
        rtol=1e-4,
    )


def test_bad_edges_and_shapes_are_refused():
    zero, values = torch.tensor([0]), torch.ones(1, 2, 3)
    with pytest.raises(ValueError, match="no row of features"):
        attention_logits(zero + 1, zero, values, values, values[0], 0.2)
    with pytest.raises(ValueError, match="shapes"):
        attention_logits(zero, zero, values, values, values[0].T, 0.2)
