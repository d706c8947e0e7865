"""Draws calls of ONNX Runtime's own operators, with each input and attribute that its CPU kernels take."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Call:
    inputs: list[Array | None]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: tuple[bool, ...] = (True,)  # Whether each is named.
    constants: tuple[int, ...] = ()  # The inputs that are initialisers.


class Draw:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)

    def pick(self, *choices: Any) -> Any:  # noqa: ANN401
        return choices[self.random.integers(len(choices))]

    def flag(self) -> int:
        return int(self.random.integers(2))

    def count(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def reals(self, *shape: int, dtype: str = "f4", size: float = 1) -> Array:
        return np.asarray(size * self.random.normal(size=shape)).astype(dtype)

    def scales(self, *shape: int, dtype: str = "f4") -> Array:
        return np.asarray(self.random.uniform(0.005, 0.02, shape)).astype(dtype)

    def integers(self, least: int, most: int, *shape: int, dtype: Any = "i4") -> Array:  # noqa: ANN401
        return np.asarray(self.random.integers(least, most + 1, shape)).astype(dtype)

    def codes(self, *shape: int) -> Array:
        return self.integers(0, 255, *shape, dtype="u1")

    def weights(self, dtype: str, *shape: int) -> Array:
        """Without VNNI, ONNX Runtime's products of full signed bytes saturate."""
        return self.codes(*shape) if dtype == "u1" else self.integers(-63, 63, *shape, dtype=dtype)

    def maybe(self, tensor: Array) -> Array | None:
        return tensor if self.flag() else None


def mat_mul_nbits(d: Draw) -> Call:
    bits, block = d.pick(2, 4, 4, 8), d.pick(16, 32, 64, 128)
    dtype = "f4" if bits == 2 else d.pick("f4", "f2")
    k, n = d.pick(block * d.count(1, 5), d.count(1, 300)), d.count(1, 70)
    blocks = -(-k // block)
    zeros = d.pick(None, d.codes(n, -(-blocks * bits // 8)))
    groups = None
    if bits == 4 and d.count(0, 3) == 0:
        zeros = d.pick(zeros, (8 + d.reals(n, blocks)).astype(dtype))
        groups = d.maybe(d.integers(0, blocks - 1, k)) if k % block == 0 else None
    a = d.reals(*d.pick((1,), (3,), (2, 5), (40,)), k, dtype=dtype)
    weights = [d.codes(n, blocks, block * bits // 8), d.scales(n, blocks, dtype=dtype), zeros, groups]
    attributes = {"K": k, "N": n, "bits": bits, "block_size": block, "accuracy_level": d.pick(0, 1, 4)}
    return Call([a, *weights, d.maybe(d.reals(n, dtype=dtype))], attributes, constants=(1, 2, 3, 4, 5))


def mat_mul_bnb4(d: Draw) -> Call:
    k, n, block = d.count(1, 90), d.count(1, 40), d.pick(16, 64)
    inputs = [d.reals(2, 3, k), d.codes((n * k + 1) // 2), d.scales(-(-n * k // block))]
    return Call([*inputs], {"K": k, "N": n, "block_size": block, "quant_type": d.flag()}, constants=(1, 2))


def gather_block_quantized(d: Draw) -> Call:
    block, dtype = d.pick(16, 32), d.pick("f4", "f2")
    if d.flag():
        # With an odd count of blocks, releases of ONNX Runtime differ on where a row's zero points start.
        bits, rows, blocks = d.pick(4, 8), d.count(1, 9), d.pick(2, 4)
        data, scales = d.codes(rows, 2, blocks * block * bits // 8), d.scales(rows, 2, blocks, dtype=dtype)
        zeros = d.maybe(d.codes(rows, 2, -(-blocks * bits // 8)))
        attributes = {"bits": bits, "quantize_axis": 2, "gather_axis": 0}
    else:
        shape = [d.count(1, 40), d.count(1, 40), d.count(1, 5)]
        attributes = {"quantize_axis": d.count(0, 2), "gather_axis": d.count(0, 2)}
        table = [
            -(-size // block) if i == attributes["quantize_axis"] else size for i, size in enumerate(shape)
        ]
        least, codes = d.pick((-8, ml_dtypes.int4), (0, ml_dtypes.uint4))
        data, scales = d.integers(least, least + 15, *shape, dtype=codes), d.scales(*table, dtype=dtype)
        zeros = d.maybe(d.integers(least, least + 15, *table, dtype=codes))
    extent = data.shape[attributes["gather_axis"]]
    indices = d.integers(-extent, extent - 1, 2, 3, dtype=d.pick("i4", "i8"))
    return Call([data, indices, scales, zeros], attributes | {"block_size": block}, constants=(0, 2, 3))


def group_query_attention(d: Draw) -> Call:
    dtype, size, kv_heads = d.pick("f4", "f2"), d.pick(16, 32), d.count(1, 2)
    heads = kv_heads * d.count(1, 3)
    batch, new, past = d.pick(
        (2, d.count(2, 9), 0), (2, 1, d.count(1, 40)), (1, d.count(2, 5), d.count(1, 9))
    )
    total = past + new
    last = d.integers(0, past, batch) if new == 1 else np.full(batch, total - 1, "i4")
    last[0] = total - 1
    room = past + d.pick(0, 0, new + 3)
    q, k, v = (d.reals(batch, new, count * size, dtype=dtype) for count in (heads, kv_heads, kv_heads))
    inputs: list[Array | None] = [q, k, v] if d.flag() else [np.concatenate([q, k, v], 2), None, None]
    inputs += [d.reals(batch, kv_heads, room, size, dtype=dtype) for _ in "kv"]
    inputs += [last, np.array(total, "i4")]
    attributes = {"num_heads": heads, "kv_num_heads": kv_heads, "do_rotary": d.flag()}
    angles = d.reals(64, d.pick(8, size // 2))
    inputs += [f(angles).astype(dtype) if attributes["do_rotary"] else None for f in (np.cos, np.sin)]
    inputs.append(d.maybe(d.integers(0, 50, batch, new, dtype="i8")) if attributes["do_rotary"] else None)
    inputs.append(d.maybe(d.reals(d.pick(1, batch), d.pick(1, heads), new, total, dtype=dtype)))
    inputs.append(d.pick(None, None, d.reals(heads, dtype=dtype)))
    attributes |= {
        "rotary_interleaved": d.flag(),
        "scale": d.pick(0.0, 0.3),
        "softcap": d.pick(0.0, 2.0),
        "local_window_size": d.pick(-1, 3),
        "smooth_softmax": d.pick(0, 0, 1),
        "qk_output": d.pick(0, 0, 2) if (last == total - 1).all() else 0,
    }
    return Call(inputs, attributes, (True,) * (4 if attributes["qk_output"] else 3), (6, 7, 8))


def rotary_embedding(d: Draw) -> Call:
    dtype, heads, size, positions = d.pick("f4", "f2"), d.count(1, 3), d.pick(8, 16), d.count(1, 6)
    turned = d.pick(0, 4, size)
    x = d.reals(*d.pick((2, positions, heads * size), (2, heads, positions, size)), dtype=dtype)
    ids = d.integers(0, 9, *d.pick((1,), (2, positions)), dtype="i8")
    angles = d.reals(16, (turned or size) // 2)
    attributes = {
        "interleaved": d.flag(),
        "rotary_embedding_dim": turned,
        "num_heads": heads if turned else 0,
    }
    return Call([x, ids, np.cos(angles).astype(dtype), np.sin(angles).astype(dtype)], attributes)


def key_mask(d: Draw, batch: int, queries: int, keys: int) -> Array | None:
    raw = d.integers(0, 1, *d.pick((batch, keys), (batch, queries, keys)))
    raw[..., 0] = 1
    mask: Array | None = d.pick(None, raw, raw, d.integers(1, keys, batch))
    return mask


def attention_attributes(d: Draw, heads: int) -> dict[str, Any]:
    filter_value = d.pick(-10000.0, -3.4028234663852886e38)
    return {
        "num_heads": heads,
        "unidirectional": d.flag(),
        "scale": d.pick(0.0, 0.2),
        "mask_filter_value": filter_value,
    }


def beam_search_step(d: Draw, heads: int, size: int) -> Call:
    inputs: list[Array | None] = [d.reals(4, 1, heads * size) for _ in "qkv"]
    inputs += [None, None, None, *(d.reals(4, heads, 8, size) for _ in "kv")]
    inputs += [d.integers(1, 7, 1), d.integers(0, 1, 2, 2, 8)]
    return Call(inputs, {"num_heads": heads}, (True,) * 3)


def multi_head_attention(d: Draw) -> Call:
    heads, size, queries, past = d.count(1, 3), d.pick(4, 8), d.count(1, 7), d.pick(0, 0, 5)
    attributes = attention_attributes(d, heads)
    keys = queries if past or attributes["unidirectional"] else d.count(1, 9)
    value_size = size if past else d.pick(size, 12)
    if d.count(0, 5) == 0:
        return beam_search_step(d, heads, size)
    q = d.reals(2, queries, heads * size)
    if not past and d.count(0, 3) == 0:
        return Call([q, d.reals(2, heads, keys, size), d.reals(2, heads, keys, size)], attributes)
    inputs: list[Array | None] = [q, d.reals(2, keys, heads * size), d.reals(2, keys, heads * value_size)]
    inputs += [d.maybe(d.reals(heads * (2 * size + value_size))), key_mask(d, 2, queries, past + keys)]
    inputs.append(d.maybe(d.reals(d.pick(1, 2), d.pick(1, heads), queries, past + keys)))
    inputs += [d.reals(2, heads, past, size) if past else None for _ in "kv"]
    scores = not attributes["unidirectional"] and d.flag()
    return Call(inputs, attributes, (True,) * (4 if past and scores else 3 if past else 1))


def attention(d: Draw) -> Call:
    heads, size, positions, past = d.count(1, 3), d.pick(4, 8), d.count(1, 7), d.pick(0, 0, 5)
    widths = [heads * size] * 2 + [heads * (size if past else d.pick(size, 12))]
    mask = key_mask(d, 2, positions, past + positions)
    if d.count(0, 4) == 0:
        mask = np.concatenate([d.integers(1, past + positions, 2), np.zeros(2, "i4")])
    inputs = [d.reals(2, positions, 10), d.reals(10, sum(widths), size=0.3), d.reals(sum(widths)), mask]
    inputs.append(d.reals(2, 2, heads, past, size) if past else None)
    inputs.append(None if past else d.maybe(d.reals(d.pick(1, 2), heads, positions, positions)))
    attributes = attention_attributes(d, heads) | ({} if past else {"qkv_hidden_sizes": widths})
    return Call(inputs, attributes, (True,) * (2 if past else 1), (1, 2))


def qattention(d: Draw) -> Call:
    heads, positions, past, dtype = d.count(1, 3), d.count(1, 7), d.pick(0, 5), d.pick("u1", "i1")
    table = d.pick((), (24 * heads,))
    inputs: list[Array | None] = [
        d.codes(2, positions, 10),
        d.weights(dtype, 10, 24 * heads),
        d.reals(24 * heads),
    ]
    inputs += [d.scales() / 4, d.scales(*table), key_mask(d, 2, positions, past + positions)]
    inputs += [d.codes(), d.weights(dtype, *table), d.reals(2, 2, heads, past, 8) if past else None]
    return Call(inputs, attention_attributes(d, heads), (True,) * (2 if past else 1), (1, 2, 4, 7))


def embed_layer_normalization(d: Draw) -> Call:
    positions, hidden, segments = d.count(1, 9), d.count(2, 40), d.flag()
    inputs = [d.integers(0, 19, 2, positions), d.integers(0, 1, 2, positions) if segments else None]
    inputs += [d.reals(20, hidden), d.reals(12, hidden), d.reals(2, hidden) if segments else None]
    inputs += [d.reals(hidden), d.reals(hidden), d.maybe(d.integers(0, 1, 2, positions))]
    inputs.append(d.maybe(d.integers(0, 11, d.pick(1, 2), positions)))
    return Call(inputs, {"epsilon": d.pick(1e-12, 1e-5)}, (True,) * d.pick(2, 3), (2, 3, 4, 5, 6))


def skip_normalization(vectors: int) -> Callable[[Draw], Call]:
    def draw(d: Draw) -> Call:
        dtype, shape = d.pick("f4", "f2"), (2, d.count(1, 5), d.count(8, 100))
        skip = d.pick(shape, shape[1:], (1, *shape[1:]))
        inputs: list[Array | None] = [d.reals(*size, dtype=dtype) for size in (shape, skip, shape[2:])]
        inputs += [d.maybe(d.reals(shape[2], dtype=dtype)) for _ in range(vectors)]
        return Call(inputs, {"epsilon": 1e-5}, d.pick((True,), (True, False, False, True)))

    return draw


def simplified_layer_normalization(d: Draw) -> Call:
    dtype, shape, axis = d.pick("f4", "f2"), (2, d.count(1, 5), d.count(2, 70)), d.pick(-1, 1)
    inputs = [d.reals(*shape, dtype=dtype), d.reals(*shape[axis:], dtype=dtype)]
    return Call([*inputs], {"axis": axis, "epsilon": 1e-6}, (True,) * d.pick(1, 2))


def gelu_with_bias(optional: bool) -> Callable[[Draw], Call]:
    def draw(d: Draw) -> Call:
        bias = d.reals(d.count(1, 50))
        return Call([d.reals(2, 3, bias.size, size=2), d.maybe(bias) if optional else bias])

    return draw


def fused_mat_mul(d: Draw) -> Call:
    m, k, n = d.count(1, 9), d.count(1, 40), d.count(1, 9)
    attributes = {name: d.flag() for name in ("transA", "transB", "transBatchA", "transBatchB")}
    factors = []
    for name, (rows, columns) in (("A", (m, k)), ("B", (k, n))):
        first, last = (columns, rows) if attributes["trans" + name] else (rows, columns)
        factors.append(d.reals(*((first, 2, 3) if attributes["transBatch" + name] else (2, 3, first)), last))
    return Call([*factors], attributes | {"alpha": d.pick(1.0, 0.37)})


def fused_gemm(d: Draw) -> Call:
    m, k, n, transposed = d.count(1, 9), d.count(1, 40), d.count(1, 9), d.flag()
    name, numbers = d.pick(
        ("Relu", ""),
        ("Tanh", ""),
        ("Sigmoid", ""),
        ("Softplus", ""),
        ("Softsign", ""),
        ("LeakyRelu", "alpha"),
        ("Elu", "alpha"),
        ("ThresholdedRelu", "alpha"),
        ("HardSigmoid", "alpha beta"),
        ("ScaledTanh", "alpha beta"),
        ("ParametricSoftplus", "alpha beta"),
        ("Selu", "alpha gamma"),
    )
    attributes = {
        "activation": name,
        "transB": transposed,
        "alpha": d.pick(1.0, 0.5),
        "beta": d.pick(1.0, 2.0),
    }
    attributes |= {f"activation_{number}": d.pick(0.3, 0.7) for number in numbers.split()}
    return Call(
        [d.reals(m, k), d.reals(*((n, k) if transposed else (k, n))), d.maybe(d.reals(n))], attributes
    )


def fused_conv(d: Draw) -> Call:
    name, numbers = d.pick(
        ("Relu", []),
        ("Tanh", []),
        ("Sigmoid", []),
        ("LeakyRelu", [0.1]),
        ("Clip", [0.0, 6.0]),
        ("HardSigmoid", [0.2, 0.4]),
    )
    group = d.pick(1, 2)
    attributes = {"activation": name, "group": group} | d.pick({"pads": [1] * 4}, {"auto_pad": "SAME_UPPER"})
    inputs = [
        d.reals(2, 4, 6, 7),
        d.reals(6, 4 // group, 3, 3, size=0.3),
        d.maybe(d.reals(6)),
        d.maybe(d.reals(2, 6, 6, 7)),
    ]
    return Call(inputs, attributes | ({"activation_params": numbers} if numbers else {}), constants=(1, 2))


def integer_product(dynamic: bool) -> Callable[[Draw], Call]:
    def draw(d: Draw) -> Call:
        k, n, dtype = d.count(1, 70), d.count(1, 20), d.pick("u1", "i1")
        table = d.pick((1,), (n,))
        b, scale, zero = d.weights(dtype, k, n), d.scales(*table), d.maybe(d.weights(dtype, *table))
        if dynamic:
            return Call([d.reals(2, 5, k), b, scale, zero, d.maybe(d.reals(n))], constants=(1, 2, 3))
        return Call(
            [d.codes(2, 5, k), b, d.scales(1), scale, d.maybe(d.codes(1)), zero, d.maybe(d.reals(n))],
            constants=(1,),
        )

    return draw


def dynamic_quantize_lstm(d: Draw) -> Call:
    direction, dtype = d.pick("forward", "reverse", "bidirectional"), d.pick("u1", "i1")
    ways, steps, batch, features, hidden = (
        1 + (direction == "bidirectional"),
        d.count(1, 6),
        d.count(1, 2),
        7,
        d.count(4, 12),
    )
    inputs: list[Array | None] = [d.reals(steps, batch, features)]
    inputs += [d.weights(dtype, ways, terms, 4 * hidden) for terms in (features, hidden)]
    inputs += [
        d.maybe(d.reals(ways, 8 * hidden)),
        None,
        *(d.maybe(d.reals(ways, batch, hidden, size=0.5)) for _ in "hc"),
    ]
    inputs.append(d.maybe(d.reals(ways, 3 * hidden, size=0.3)))
    table = d.pick((ways,), (ways, 4 * hidden))
    for _ in "wr":
        inputs += [d.scales(*table) / 3, np.full(table, 128 if dtype == "u1" else 0, dtype)]
    return Call(inputs, {"direction": direction, "hidden_size": hidden}, (True,) * 3, (1, 2, 8, 9, 10, 11))


def mixture(quantized: bool) -> Callable[[Draw], Call]:
    def draw(d: Draw) -> Call:
        tokens, experts, hidden, inner = d.pick(1, 2, 7), d.count(2, 6), d.pick(32, 64), d.pick(32, 96)
        activation = "swiglu" if quantized else d.pick("relu", "gelu", "silu", "identity", "swiglu")
        attributes = {
            "k": d.count(1, 2),
            "activation_type": activation,
            "normalize_routing_weights": d.flag(),
        }
        if activation == "swiglu":
            attributes |= {
                "swiglu_fusion": 1,
                "swiglu_limit": 1.5,
                "activation_alpha": 1.702,
                "activation_beta": 1.0,
            }
        bits, block, has_zeros = d.pick(4, 8), d.pick(0, 16), d.flag()
        inputs: list[Array | None] = [d.reals(tokens, hidden), d.reals(tokens, experts)]
        zeros = []
        for rows, terms in (((1 + (activation == "swiglu")) * inner, hidden), (hidden, inner)):
            table = (experts, rows, terms // block) if block else (experts, rows)
            zeros.append(d.codes(*table[:-1], table[-1] * bits // 8) if has_zeros else None)
            coded = [
                d.codes(experts, rows, terms * bits // 8),
                d.scales(*table) * (2 if bits == 4 else 0.125),
            ]
            inputs += coded if quantized else [d.reals(experts, rows, terms, size=0.2)]
            inputs.append(d.maybe(d.reals(experts, rows)))
        if quantized:
            inputs += [None, None, None, *zeros]
            attributes |= {"expert_weight_bits": bits} | ({"block_size": block} if block else {})
        return Call(inputs, attributes, constants=tuple(range(2, len(inputs))))

    return draw


CALLS: dict[str, Callable[[Draw], Call]] = {
    "MatMulNBits": mat_mul_nbits,
    "MatMulBnb4": mat_mul_bnb4,
    "GatherBlockQuantized": gather_block_quantized,
    "GroupQueryAttention": group_query_attention,
    "RotaryEmbedding": rotary_embedding,
    "MultiHeadAttention": multi_head_attention,
    "Attention": attention,
    "QAttention": qattention,
    "EmbedLayerNormalization": embed_layer_normalization,
    "SkipLayerNormalization": skip_normalization(2),
    "SkipSimplifiedLayerNormalization": skip_normalization(1),
    "SimplifiedLayerNormalization": simplified_layer_normalization,
    "BiasGelu": gelu_with_bias(optional=False),
    "FastGelu": gelu_with_bias(optional=True),
    "QuickGelu": lambda d: Call([d.reals(3, d.count(1, 50), size=3)], {"alpha": d.pick(1.702, 1.0)}),
    "FusedMatMul": fused_mat_mul,
    "FusedGemm": fused_gemm,
    "FusedConv": fused_conv,
    "DynamicQuantizeMatMul": integer_product(dynamic=True),
    "MatMulIntegerToFloat": integer_product(dynamic=False),
    "DynamicQuantizeLSTM": dynamic_quantize_lstm,
    "MoE": mixture(quantized=False),
    "QMoE": mixture(quantized=True),
}
