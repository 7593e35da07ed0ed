"""Ways to use a parameter, and operators that the ordinary models leave out."""

import pytest
import torch
from oracle import Wrapped, check_step, save
from torch import nn
from torch.nn import functional


def assigned(m, x):
    out = torch.zeros(x.shape[0], 4, 6)
    first = out[:, 0]
    for t in range(4):
        out[:, t] = torch.tanh(m.a(x[:, t] + out[:, t - 1]))
    out[..., :2] *= 2
    out.transpose(1, 2)[:, 3].add_(1)
    return out + first.unsqueeze(1)


def without_gradient(m, x):
    with torch.no_grad():
        scale = m.a(x).abs()
    return m.a(x) * scale + m.a(x).detach()


def changed_unseen(m, x):
    h, k = m.a(x), m.a(x * 2)
    h.detach().clamp_(-0.5, 0.5)
    with torch.no_grad():
        k[:, 1:].mul_(3)
    return h + k


def changed_through_an_alias(m, x):
    h = m.a(x)
    functional.dropout(h, 0.5, training=False).relu_()
    turned = (h * 1).transpose(1, 2)
    return h + turned.contiguous().mul_(2).transpose(1, 2) + turned.transpose(1, 2)


def with_state(m, x):
    start = m.w[None, :1, :4].expand(1, x.shape[0], 4).contiguous()
    outputs, (_, memory) = m.lstm(x.transpose(0, 1), (start, torch.zeros(1, x.shape[0], 6)))
    return outputs.transpose(0, 1).sum(2, keepdim=True) + memory.reshape(-1, 1, 6)


def scattered(m, x):
    y = m.a(x)
    order = y.argsort(2)
    y = torch.zeros_like(y).scatter_add(2, order, y.cumsum(1)).flip(1).roll(1, 2)
    y[torch.arange(x.shape[0]), order[:, 0, 0] % 4] = x[:, 0]
    return y + y[torch.arange(x.shape[0]), order[:, 1, 0] % 4][:, None] + y.topk(1).values


def picture(m, x):
    y = m.up(functional.pad(x[:, None], (1, 1, 1, 1), mode="reflect"))
    y = functional.interpolate(m.prelu(m.norm(y)), scale_factor=2, mode="bilinear")
    y = functional.avg_pool2d(functional.pixel_unshuffle(y, 2), 2, ceil_mode=True)
    return functional.adaptive_avg_pool2d(y, (4, 6)).amax(1)


def linear(inputs=6):
    return nn.Linear(inputs, 6)


# Each takes [n, 4, 6] to [n, 4, 6]. `a` is a linear layer, and `w` a 6×6 parameter.
CASES = {
    "shared": (lambda m, x: m.a(torch.tanh(m.a(x))), {}),
    "tied and transposed": (lambda m, x: m.a(x).sigmoid() @ m.a.weight + x @ m.w.t(), {}),
    "added and scaled": (lambda m, x: (x + m.w[0]) * m.w[1].exp() / (2 + m.w[2, 2] ** 2), {}),
    "repeated": (lambda m, x: torch.cat([m.a(m.w[:1].repeat(x.shape[0], 1, 1)), x[:, 1:]], 1), {}),
    "computed weight": (lambda m, x: functional.linear(x, m.w @ m.a.weight * 0.5, m.a.bias), {}),
    "weight norm": (
        lambda m, x: m.b(x),
        {"b": lambda: nn.utils.parametrizations.weight_norm(linear())},
    ),
    "einsum": (lambda m, x: torch.einsum("bti,bsi,jk,bsk->btj", x, m.a(x), m.w, x).tanh(), {}),
    "assigned in place": (assigned, {}),
    "no_grad": (without_gradient, {}),
    "changed with no gradient": (changed_unseen, {}),
    "changed through an alias": (changed_through_an_alias, {}),
    "time first": (
        lambda m, x: m.b(x.permute(1, 0, 2))[0].permute(1, 0, 2),
        {"b": lambda: nn.GRU(6, 6, 2)},
    ),
    "rnn": (
        lambda m, x: m.b(x)[0],
        {
            "b": lambda: nn.RNN(
                6, 3, nonlinearity="relu", bias=False, batch_first=True, bidirectional=True
            )
        },
    ),
    "learned state": (with_state, {"lstm": lambda: nn.LSTM(6, 6, proj_size=4)}),
    "cell": (lambda m, x: x + m.b(x[:, 0], m.b(x[:, 1]))[:, None], {"b": lambda: nn.GRUCell(6, 6)}),
    "cross attention": (
        lambda m, x: m.b(m.w[:4].expand(x.shape[0], -1, -1), x, x)[0],
        {"b": lambda: nn.MultiheadAttention(6, 2, batch_first=True)},
    ),
    "frames joined to the batch": (
        lambda m, x: m.b(x.reshape(-1, 1, 6)).view(x.shape),
        {"b": lambda: nn.Conv1d(1, 1, 3, padding="same")},
    ),
    "indices": (scattered, {}),
    "picture": (
        picture,
        {
            "up": lambda: nn.ConvTranspose2d(1, 2, 2, 2),
            "norm": lambda: nn.InstanceNorm2d(2, affine=True),
            "prelu": lambda: nn.PReLU(2),
        },
    ),
    "norms": (
        lambda m, x: m.b(m.c(x)) + functional.normalize(x * m.w[0], dim=2).var(1, keepdim=True),
        {"b": lambda: nn.LayerNorm([4, 6]), "c": lambda: nn.RMSNorm(6)},
    ),
    "bags": (
        lambda m, x: x + m.b((x[:, 0] > 0).long() + (x[:, 1] > 0))[:, None],
        {"b": lambda: nn.EmbeddingBag(3, 6, padding_idx=0)},
    ),
    "distances": (
        lambda m, x: torch.cdist(m.a(x), m.w) + torch.fft.irfft(torch.fft.rfft(m.a(x)) * 2),
        {},
    ),
}
FORMS = {"any": {}, "four": {"batch": 4}, "one": {"batch": 1}, "core": {"batch": 5, "core": True}}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("case", CASES)
def test_a_step_equals_pytorchs(case, form):
    if form == "core" and case.startswith(("picture", "no_grad", "changed")):
        pytest.skip("PyTorch's decomposition changes these: InstanceNorm, no_grad and aliases")
    function, parts = CASES[case]
    model = Wrapped(
        lambda m, x: m.head(function(m, x).flatten(1)),
        a=linear(),
        w=torch.randn(6, 6) / 2,
        head=nn.Linear(24, 3),
        **{name: make() for name, make in parts.items()},
    )
    model.head.bias.requires_grad = False
    inputs = {"x": torch.randn(7, 4, 6)}
    save(model, inputs, **FORMS[form])
    check_step(model, inputs, torch.arange(7) % 3)
