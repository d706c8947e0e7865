"""PyTorch's forms, as pytorch_forms.py describes them, of the operators that are layers of networks."""

from collections.abc import Sequence
from functools import partial

import torch
from pytorch_forms import DTYPES, Form, Function, Params, channels_last, per_axis
from torch import Tensor
from torch.nn import functional


def plain(function: Function) -> Form:
    return lambda _params, _inputs: function


def gelu(params: Params, _: Sequence[Tensor]) -> Function:
    approximate = params.get("approximate", "none")
    return lambda x: functional.gelu(x, approximate=approximate)


def power(_: Params, inputs: Sequence[Tensor]) -> Function:
    if inputs[1].dim() > 0:
        return lambda a, b: a.pow(b)
    # PyTorch has quicker kernels for an exponent that is a plain number.
    exponent = inputs[1].item()
    return lambda a, _b: a.pow(exponent)


def where(_: Params, inputs: Sequence[Tensor]) -> Function:
    if inputs[2].dim() > 0:
        return lambda condition, a, b: torch.where(condition, a, b)
    # A literal is cast beforehand, which saves a launch.
    other = inputs[2].to(inputs[1].dtype)
    return lambda condition, a, _b: torch.where(condition, a, other)


def random_normal(params: Params, _: Sequence[Tensor]) -> Function:
    shape, mean, scale = per_axis(params, "shape", 1), params.get("mean", 0), params.get("scale", 1)
    options = {"dtype": DTYPES[params.get("dtype", "f32")], "device": torch.get_default_device()}
    if (mean, scale) == (0, 1):
        return lambda: torch.randn(shape, **options)
    return lambda: torch.empty(shape, **options).normal_(mean, scale)


def cast(params: Params, _: Sequence[Tensor]) -> Function:
    dtype = DTYPES[params["to"]]
    return lambda x: x.to(dtype, copy=True)


def transpose(params: Params, inputs: Sequence[Tensor]) -> Function:
    order = params.get("perm", list(reversed(range(inputs[0].dim()))))
    return lambda x: x.permute(order).clone(memory_format=torch.contiguous_format)


def concat(params: Params, _: Sequence[Tensor]) -> Function:
    axis = params["axis"]
    return lambda *parts: torch.cat(parts, axis)


def tile(params: Params, _: Sequence[Tensor]) -> Function:
    repeats = per_axis(params, "repeats", 1)
    return lambda x: x.repeat(repeats)


def col2im(params: Params, _: Sequence[Tensor]) -> Function:
    image, pads = per_axis(params, "image_shape", 1), per_axis(params, "pads", 4)
    if len(image) != 2 or pads[:2] != pads[2:]:
        raise NotImplementedError("PyTorch's fold wants images, and even padding")
    block, dilations, strides = (
        per_axis(params, key, 2, 1) for key in ("block_shape", "dilations", "strides")
    )
    return lambda x: functional.fold(x, image, block, dilations, pads[:2], strides)


def depth_to_space(params: Params, _: Sequence[Tensor]) -> Function:
    if params.get("mode", "DCR") != "CRD":
        raise NotImplementedError("pixel_shuffle is mode CRD")
    block = params["blocksize"]
    return lambda x: functional.pixel_shuffle(x, block)


def gather(params: Params, inputs: Sequence[Tensor]) -> Function:
    axis = params.get("axis", 0) % inputs[0].dim()
    shape = (*inputs[0].shape[:axis], *inputs[1].shape, *inputs[0].shape[axis + 1 :])
    return lambda x, indices: x.index_select(axis, indices.flatten()).view(shape)


def reduction(function: Function, params: Params, inputs: Sequence[Tensor]) -> Function:
    axes = per_axis(params, "axes", 1) if "axes" in params else list(range(inputs[0].dim()))
    keep = bool(params.get("keepdims", 1))
    return lambda x: function(x, dim=axes, keepdim=keep)


def arg_extreme(function: Function, params: Params, _: Sequence[Tensor]) -> Function:
    axis, keep = params.get("axis", 0), bool(params.get("keepdims", 1))
    return lambda x: function(x, axis, keepdim=keep)


def cum_sum(params: Params, _: Sequence[Tensor]) -> Function:
    if params.get("exclusive") or params.get("reverse"):
        raise NotImplementedError("PyTorch's cumsum is inclusive, and runs forwards")
    axis = params["axis"]
    # Unless told otherwise, PyTorch widens integers to i64.
    return lambda x: x.cumsum(axis, dtype=x.dtype)


def along_axis(function: Function, params: Params, _: Sequence[Tensor]) -> Function:
    axis = params.get("axis", -1)
    return lambda x: function(x, axis)


def over_trailing_axes(function: Function, params: Params, inputs: Sequence[Tensor]) -> Function:
    shape, epsilon = inputs[0].shape[params.get("axis", -1) :], params.get("epsilon", 1e-5)
    return lambda x, *affine: function(x, shape, *affine, eps=epsilon)


def group_normalization(params: Params, inputs: Sequence[Tensor]) -> Function:
    groups, epsilon = params.get("num_groups", inputs[0].shape[1]), params.get("epsilon", 1e-5)
    return lambda x, scale, bias: functional.group_norm(x, groups, scale, bias, epsilon)


def batch_normalization(params: Params, _: Sequence[Tensor]) -> Function:
    epsilon = params.get("epsilon", 1e-5)
    return lambda x, scale, bias, mean, var: functional.batch_norm(x, mean, var, scale, bias, eps=epsilon)


def lp_normalization(params: Params, _: Sequence[Tensor]) -> Function:
    p, axis = params.get("p", 2), params.get("axis", -1)
    return lambda x: functional.normalize(x, p, axis)


def lrn(params: Params, _: Sequence[Tensor]) -> Function:
    if params["size"] % 2 == 0:
        raise NotImplementedError("PyTorch centres a window of even size on the other side")
    terms = (params["size"], params.get("alpha", 1e-4), params.get("beta", 0.75), params.get("bias", 1))
    return lambda x: functional.local_response_norm(x, *terms)


def softmax_cross_entropy_loss(params: Params, _: Sequence[Tensor]) -> Function:
    ignored, how = params.get("ignore_index", -100), params.get("reduction", "mean")
    return partial(functional.cross_entropy, ignore_index=ignored, reduction=how)


def resize(params: Params, inputs: Sequence[Tensor]) -> Function:
    count, antialias = inputs[0].dim() - 2, bool(params.get("antialias", 0))
    if set(params) - {"sizes", "mode", "nearest_mode", "antialias"} or count not in (2, 3):
        raise NotImplementedError("only plain resizing of images and volumes to `sizes` has a form")
    modes = {
        "nearest": "nearest-exact",
        "linear": "bilinear" if count == 2 else "trilinear",
        "cubic": "bicubic",
    }
    mode = modes[params.get("mode", "nearest")]
    if antialias and mode != "bilinear":
        raise NotImplementedError("PyTorch's antialiasing matches only for linear images")
    interpolate = partial(functional.interpolate, mode=mode, antialias=antialias)
    sizes = params["sizes"]
    if sizes[1] == inputs[0].shape[1]:
        return lambda x: interpolate(x, sizes[2:])
    return lambda x: interpolate(x.movedim(-1, 1), sizes[1:-1]).movedim(1, -1).contiguous()


def einsum(params: Params, inputs: Sequence[Tensor]) -> Function:
    equation = params["equation"].replace(" ", "")
    term = equation.partition(",")[0]
    if term.isalpha() and len(set(term)) == len(term) and equation == f"{term},{term}->{term[:-1]}":
        # torch.einsum would make a batch of 1x1 products of these.
        wide = torch.promote_types(inputs[0].dtype, torch.float32) if inputs[0].is_floating_point() else None
        return lambda a, b: (a.to(dtype=wide) * b).sum(-1).to(a.dtype)
    return lambda *factors: torch.einsum(equation, *factors).contiguous()


def gemm(params: Params, _: Sequence[Tensor]) -> Function:
    alpha, beta = params.get("alpha", 1), params.get("beta", 1)
    flip_a, flip_b = params.get("transA", 0), params.get("transB", 0)

    def multiply(a: Tensor, b: Tensor, c: Tensor | None = None) -> Tensor:
        a, b = a.T if flip_a else a, b.T if flip_b else b
        if c is not None:
            return torch.addmm(c, a, b, beta=beta, alpha=alpha)
        return a @ b if alpha == 1 else (a @ b).mul_(alpha)

    return multiply


def convolution(name: str, params: Params, inputs: Sequence[Tensor]) -> Function:
    count = inputs[1].dim() - 2
    pads = per_axis(params, "pads", 2 * count)
    if pads[:count] != pads[count:] or {"auto_pad", "output_shape"} & set(params):
        raise NotImplementedError("PyTorch's convolutions want explicit, even padding")
    options = {
        "stride": per_axis(params, "strides", count, 1),
        "padding": pads[:count],
        "dilation": per_axis(params, "dilations", count, 1),
        "groups": params.get("group", 1),
    }
    if "output_padding" in params:
        options["output_padding"] = per_axis(params, "output_padding", count)
    convolve = partial(getattr(functional, f"{name}{count}d"), **options)
    if channels_last(params):
        return lambda x, *rest: convolve(x.movedim(-1, 1), *rest).movedim(1, -1).contiguous()
    return convolve


LAYER_FORMS: dict[str, Form] = {
    **{name: plain(getattr(torch, name)) for name in ("add", "sub", "mul", "div")},
    **{name: plain(getattr(torch, name)) for name in ("exp", "log", "sin", "tanh", "erf", "sigmoid", "relu")},
    **{name: plain(getattr(functional, name)) for name in ("elu", "softplus", "mish")},
    "swish": plain(functional.silu),
    "hard_swish": plain(functional.hardswish),
    "pow": power,
    "where": where,
    "random_normal": random_normal,
    "gelu": gelu,
    "cast": cast,
    "transpose": transpose,
    "concat": concat,
    "tile": tile,
    "col2im": col2im,
    "depth_to_space": depth_to_space,
    "gather": gather,
    "reduce_sum": partial(reduction, torch.sum),
    "reduce_mean": partial(reduction, torch.mean),
    "reduce_max": partial(reduction, torch.amax),
    "reduce_min": partial(reduction, torch.amin),
    "reduce_l2": partial(reduction, torch.linalg.vector_norm),
    "reduce_log_sum_exp": partial(reduction, torch.logsumexp),
    "arg_max": partial(arg_extreme, torch.argmax),
    "arg_min": partial(arg_extreme, torch.argmin),
    "cum_sum": cum_sum,
    "softmax": partial(along_axis, torch.softmax),
    "log_softmax": partial(along_axis, torch.log_softmax),
    "layer_normalization": partial(over_trailing_axes, functional.layer_norm),
    "rms_normalization": partial(over_trailing_axes, functional.rms_norm),
    "group_normalization": group_normalization,
    "instance_normalization": group_normalization,
    "batch_normalization": batch_normalization,
    "lp_normalization": lp_normalization,
    "lrn": lrn,
    "softmax_cross_entropy_loss": softmax_cross_entropy_loss,
    "resize": resize,
    "det": plain(torch.linalg.det),
    "einsum": einsum,
    "mat_mul": plain(torch.matmul),
    "gemm": gemm,
    "conv": partial(convolution, "conv"),
    "conv_transpose": partial(convolution, "conv_transpose"),
}
