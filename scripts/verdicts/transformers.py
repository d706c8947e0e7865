"""Attention, rotary embeddings, einsum and recurrent layers, for try_verdicts.py."""

import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .calls import Call, Input


def padding_mask(keys: int, fill: str) -> Input:
    """Hides the last keys of each of two sequences."""

    def make(dtype: torch.dtype) -> Tensor:
        seen = (torch.arange(keys) < torch.tensor([keys - 3, keys // 3]).view(2, 1, 1, 1)).repeat(1, 1, 48, 1)
        hidden = {"least": torch.finfo(dtype).min, "infinity": -torch.inf, "-10000": -10000}
        return (
            seen if fill == "bool" else torch.zeros(seen.shape, dtype=dtype).masked_fill(~seen, hidden[fill])
        )

    return make


def eager_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, softcap: float = 0
) -> Tensor:
    """As models spell it out, with every step rounded to the data's type."""
    scores = q @ k.mT * q.shape[-1] ** -0.5
    if softcap:
        scores = (scores / softcap).tanh() * softcap
    return (scores if mask is None else scores + mask).softmax(-1) @ v


def attentions() -> Iterator[Call]:
    fused = functools.partial(functional.scaled_dot_product_attention, enable_gqa=True)
    q, kv = (2, 4, 48, 64), (2, 4, 200, 64)
    each_varied: list[list[Input]] = [
        [q, ("normal", kv), ("normal", kv)],
        [("normal", q), kv, ("normal", kv)],
        [("normal", q), ("normal", kv), kv],
    ]
    for inputs in each_varied:
        yield Call("attention", inputs, fused)
        yield Call("attention", inputs, eager_attention, onnx=False)
    yield Call("attention", [q, q, q], functools.partial(fused, is_causal=True), {"is_causal": 1})
    for fill in ("bool", "least", "infinity", "-10000"):
        yield Call("attention", [("normal", q), ("normal", kv), kv, padding_mask(200, fill)], fused)
    biased: list[Input] = [("normal", q), ("normal", kv), ("normal", kv), (1, 4, 48, 200)]
    yield Call("attention", biased, fused)
    yield Call("attention", biased, eager_attention, onnx=False)
    capped = functools.partial(eager_attention, softcap=30.0)
    yield Call("attention", [q, ("normal", kv), ("normal", kv)], capped, {"softcap": 30.0})
    cache = (1, 1, 16_384, 128)
    yield Call("attention", [("normal", (1, 4, 1, 128)), ("normal", cache), cache], fused)


def rotated(x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor, interleaved: int) -> Tensor:
    cos, sin = cos[positions][:, None], sin[positions][:, None]
    a, b = (x[..., ::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    return torch.stack([a * cos - b * sin, a * sin + b * cos], -1 if interleaved else -2).flatten(-2)


def rotations() -> Iterator[Call]:
    angles = torch.arange(4096.0)[:, None] * 10_000 ** -(torch.arange(32) / 32)
    for interleaved in (0, 1):
        yield Call(
            "rotary_embedding",
            [(2, 4, 48, 64), angles.cos().to, angles.sin().to, lambda _: torch.randint(4096, (2, 48))],
            functools.partial(rotated, interleaved=interleaved),
            {"interleaved": interleaved},
        )


def einsums() -> Iterator[Call]:
    forms: list[tuple[str, list[Input]]] = [
        ("bhqd,bhkd->bhqk", [(2, 4, 48, 64), ("normal", (2, 4, 48, 64))]),
        ("bhqk,bkhd->bqhd", [("probabilities", (1, 2, 16, 2048)), (1, 2048, 2, 32)]),
        ("bi,oij,bj->bo", [(16, 48), ("weights", (8, 48, 40)), ("normal", (16, 40))]),
        ("ij,jk,kl->il", [(32, 512), ("weights", (512, 8)), ("weights", (8, 256))]),
        ("ij,jk,kl->il", [("normal", (32, 16)), ("magnitudes", (16, 256)), ("probabilities", (256, 64))]),
        ("ij,jk->i", [(256, 64), ("normal", (64, 96))]),
        ("ik,jk->ij", [(8, 50_000), (8, 50_000)]),
        ("bi,bi->b", [(2, 200_000), (2, 200_000)]),
        ("ij,k->ik", [(32, 768), ("normal", (16,))]),
        ("ij->j", [(20_000, 16)]),
        ("bii->b", [(8, 96, 96)]),
    ]
    for equation, inputs in forms:
        yield Call("einsum", inputs, functools.partial(torch.einsum, equation), {"equation": equation})


# Where each of PyTorch's gates is among ONNX's.
GATES = {"rnn": [0], "gru": [1, 0, 2], "lstm": [0, 2, 3, 1]}


def recurred(op: str, x: Tensor, w: Tensor, r: Tensor, b: Tensor) -> Tensor:
    directions, _, hidden = r.shape
    weights = [
        part.unflatten(0, (-1, hidden))[GATES[op]].flatten(0, 1)
        for i in range(directions)
        for part in (w[i], r[i], *b[i].chunk(2))
    ]
    zeros = x.new_zeros(directions, x.shape[1], hidden)
    layer = {"rnn": torch.rnn_tanh, "gru": torch.gru, "lstm": torch.lstm}[op]
    y = layer(
        x, (zeros, zeros) if op == "lstm" else zeros, weights, True, 1, 0, False, directions == 2, False
    )[0]
    return y.unflatten(2, (directions, hidden)).transpose(1, 2)


def recurrences() -> Iterator[Call]:
    for op, gates in GATES.items():
        for steps, batch, features, hidden, directions in ((24, 4, 256, 128, 2), (600, 1, 40, 48, 1)):
            rows = len(gates) * hidden
            params: dict[str, Any] = {"hidden_size": hidden}
            params |= {"direction": "bidirectional"} if directions == 2 else {}
            params |= {"linear_before_reset": 1} if op == "gru" else {}
            weights = [(directions, rows, features), (directions, rows, hidden), (directions, 2 * rows)]
            yield Call(
                op,
                [(steps, batch, features), *[("weights", shape) for shape in weights]],
                functools.partial(recurred, op),
                params,
            )


def causal_convolution(x: Tensor, weight: Tensor, bias: Tensor, past: Tensor) -> Tensor:
    return functional.silu(functional.conv1d(torch.cat([past, x], 2), weight, bias, groups=x.shape[1]))


def gated_delta_rule(q: Tensor, k: Tensor, v: Tensor, state: Tensor, decay: Tensor, beta: Tensor) -> Tensor:
    """For one head. As in the models that use it, the state is f32 whatever the data is."""
    dtype = q.dtype
    q, k, v, state, decay, beta = (x.float() for x in (q, k, v, state[:, 0], decay, beta))
    outputs = []
    for step in range(q.shape[1]):
        now = slice(step, step + 1)
        state = state * decay[:, now].exp()
        state = state + k[:, now].mT * (beta[:, now] * (v[:, now] - k[:, now] @ state))
        outputs.append(q[:, now] @ state * q.shape[2] ** -0.5)
    return torch.cat(outputs, 1).to(dtype)


def state_layers() -> Iterator[Call]:
    yield Call("swiglu", [(48, 512), ("normal", (48, 512))], lambda a, b: functional.silu(a) * b, onnx=False)
    convolved: list[Input] = [
        (2, 32, 100),
        ("weights", (32, 1, 4)),
        ("normal", (32,)),
        ("normal", (2, 32, 3)),
    ]
    yield Call("causal_conv_with_state", convolved, causal_convolution, {"activation": "silu"}, onnx=False)
    tokens = (2, 400, 32)
    attended: list[Input] = [
        ("normal", tokens),
        lambda dtype: functional.normalize(torch.randn(tokens), dim=2).to(dtype),
        ("wide", tokens),
        ("normal", (2, 1, 32, 32)),
        lambda dtype: (-0.05 * torch.rand(2, 400, 1)).to(dtype),
        lambda dtype: torch.rand(2, 400, 1).to(dtype),
    ]
    yield Call(
        "linear_attention", attended, gated_delta_rule, {"q_num_heads": 1, "kv_num_heads": 1}, onnx=False
    )


def calls() -> list[Call]:
    return [*attentions(), *rotations(), *einsums(), *recurrences(), *state_layers()]
