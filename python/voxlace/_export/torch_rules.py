"""PyTorch's functions as layers.

A rule takes the call's result and then its arguments, under PyTorch's names. One that does not fit
the signature is inexpressible.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch.nn import functional

from .graph import Kind, Layer
from .states import (
    Coordinates,
    Form,
    Inexpressible,
    Partial,
    State,
    Traced,
    constants,
    layer_of,
    partial_of,
    require,
)

Rule = Callable[..., State]
RuleT = TypeVar("RuleT", bound=Rule)
Tensor = torch.Tensor
Axes = int | Sequence[int]

RULES: dict[object, Rule] = {}
_ROWS = Kind.SPARSE, Kind.POINTS


def _rule(
    *names: str, spaces: Sequence[object] = (torch, Tensor, functional)
) -> Callable[[RuleT], RuleT]:
    """Registers a rule for the functions and methods of these names, and their in-place twins."""

    def register(rule: RuleT) -> RuleT:
        for space in spaces:
            for name in (*names, *(f"{name}_" for name in names)):
                if callable(function := getattr(space, name, None)):
                    RULES[function] = rule
        return rule

    return register


def _is_channels(dim: object, tensor: Tensor) -> bool:
    return dim in (1, 1 - tensor.ndim)


@_rule(
    "clone", "contiguous", "detach", "requires_grad", "float", "int", "long", "to", "cpu", "cuda"
)
def same(result: Tensor, input: Traced, *args: object, **kwargs: object) -> State:
    if not isinstance(input, Traced):
        raise Inexpressible("of a constant")
    whole = (torch.int32, torch.int64)
    exact = isinstance(input.state, Coordinates) and {result.dtype, input.tensor.dtype} <= {*whole}
    require(exact or result.dtype == input.tensor.dtype, f"to {result.dtype}")
    return input.state


@_rule("dropout", "alpha_dropout", "dropout1d", "dropout2d", spaces=[functional])
def _dropout(result: Tensor, input: Traced, p: float, training: bool, inplace: bool) -> State:
    require(not training or p == 0, "with training=True")
    return input.state


def _activation(op: str) -> None:
    _rule(op)(lambda result, input, inplace=False: layer_of(input).then(op))


for _op in ("relu", "silu", "sigmoid", "tanh"):
    _activation(_op)


@_rule("leaky_relu")
def _leaky_relu(
    result: Tensor, input: Traced, negative_slope: float = 0.01, inplace: bool = False
) -> State:
    return layer_of(input).then("leaky_relu", slope=negative_slope)


@_rule("elu")
def _elu(result: Tensor, input: Traced, alpha: float = 1.0, inplace: bool = False) -> State:
    return layer_of(input).then("elu", alpha=alpha)


@_rule("gelu")
def _gelu(result: Tensor, input: Traced, approximate: str = "none") -> State:
    require(approximate == "none", f"with approximate={approximate!r}")
    return layer_of(input).then("gelu")


@_rule("softmax")
def _softmax(result: Tensor, input: Traced, dim: int | None = None, **options: object) -> State:
    require(dim is None or _is_channels(dim, result), "over an axis other than the channels")
    require(result.dtype == torch.float32, f"to {result.dtype}")
    return layer_of(input).then("softmax")


def _per_channel(value: object, like: Tensor) -> Tensor:
    """A number, or a constant that varies only with the channel, as [channels]."""
    require(type(value) in (int, float) or isinstance(value, Tensor), "with this operand")
    values = torch.as_tensor(value, dtype=torch.float32, device="cpu")
    shape = [1] * (like.ndim - values.ndim) + list(values.shape)
    require(values.numel() == shape[1], "with a constant that varies with more than the channel")
    return values.flatten().expand(like.shape[1])


def _with_constant(op: str, input: Traced, constant: object) -> Layer:
    """As a batch norm that only scales or shifts."""
    layer = layer_of(input)
    values = _per_channel(constant, input.tensor)
    values = {"subtract": values.neg, "divide": values.reciprocal}.get(op, values.clone)()
    ones, zeros = torch.ones_like(values), torch.zeros_like(values)
    weight, bias = (values, zeros) if op in ("multiply", "divide") else (ones, values)
    statistics = {"running_mean": zeros, "running_var": ones}
    return layer.then("batch_norm", eps=0).holding(None, weight=weight, bias=bias, **statistics)


def _arithmetic(op: str, *names: str) -> None:
    @_rule(op, *names)
    def rule(result: Tensor, input: Traced, other: Traced, alpha: float = 1) -> State:
        require(alpha == 1, "with `alpha`")
        if op in ("add", "multiply") and not isinstance(input, Traced):
            input, other = other, input
        a = layer_of(input)
        require(result.dtype == torch.float32, f"to {result.dtype}")
        require(input.tensor.shape == result.shape, "with broadcasting")
        if not isinstance(other, Traced):
            return _with_constant(op, input, other)
        if op == "divide" and (length := partial_of(other, Form.LENGTH)):
            require(length.layer is a, "by the length of another tensor's rows")
            return a.then("l2_norm")
        b = layer_of(other)
        require(op != "divide", "by a tensor that depends on the input")
        require(other.tensor.shape == result.shape, "with broadcasting")
        _check_aligned(a, b)
        return a.then(op, **{"with": b})


_arithmetic("add")
_arithmetic("subtract", "sub")
_arithmetic("multiply", "mul")
_arithmetic("divide", "div", "true_divide")


def _check_aligned(a: Layer, b: Layer) -> None:
    dense = a.kind == b.kind == Kind.DENSE
    require(dense or a.place is b.place, "of tensors on different coordinates")


@_rule("cat", "concat", "concatenate")
def concatenate(result: Tensor, tensors: Sequence[Traced], dim: int = 0, axis: int = 0) -> State:
    require(_is_channels(dim or axis, result), "along an axis other than the channels")
    first, *others = (layer_of(each) for each in tensors)
    for other in others:
        _check_aligned(first, other)
    return first.then("concat", **{"with": others}) if others else first


@_rule("__getitem__", spaces=[Tensor])
def _slice(result: Tensor, input: Traced, index: object) -> State:
    layer, everything = layer_of(input), slice(None)
    match index:
        case (rows, int() | slice() as chosen, *rest) if all(
            each is Ellipsis or (isinstance(each, slice) and each == everything)
            for each in (rows, *rest)
        ) and (rows is not Ellipsis or layer.kind != Kind.DENSE):
            channels = range(input.tensor.shape[1])[chosen]
        case _:
            raise Inexpressible("with an index other than a slice of the channels")
    if isinstance(channels, int):
        return Partial(
            Form.COLUMN, layer_of(input, *_ROWS).then("slice", first=channels, channels=1)
        )
    require(channels.step == 1 and channels, "with a step, or without channels")
    return layer.then("slice", first=channels.start, channels=len(channels))


@_rule("view", "reshape", "flatten", "squeeze", "unsqueeze")
def _reshape(result: Tensor, input: Traced, *args: object, **kwargs: object) -> State:
    before, after = input.tensor.shape, result.shape
    require(result.dtype == input.tensor.dtype, f"to {result.dtype}")
    if volume := partial_of(input, Form.VOLUME):
        folded = before[0], before[1] * before[2], *before[3:]
        require(after == folded, "of a dense 3D tensor, other than to [N, C * D, H, W]")
        return volume.layer
    if after == before or (
        partial_of(input, Form.MASK) and result.ndim <= 2 and len(result) == before[0]
    ):
        return input.state
    if (column := partial_of(input, Form.COLUMN)) and after == (*before, 1):
        return column.layer
    require((*after, 1) == before, f"from {list(before)} to {list(after)}")
    return Partial(Form.COLUMN, layer_of(input, *_ROWS))


@_rule("permute")
def _permute(result: Tensor, input: Traced, *order: Axes, dims: Axes = ()) -> State:
    axes = torch.tensor(order or dims).flatten().tolist()
    require(axes == [0, 2, 3, 1], "other than to [N, H, W, C]")
    return Partial(Form.CHANNELS_LAST, layer_of(input, Kind.DENSE))


@_rule("gt", "greater", "__gt__")
def _above(result: Tensor, input: Traced, other: float) -> State:
    require(type(other) in (int, float), "with anything but a constant number")
    column = partial_of(input, Form.COLUMN)
    require(column or input.tensor.shape[1:] == (1,), "of several channels")
    return Partial(Form.MASK, column.layer if column else layer_of(input, Kind.SPARSE), other)


@_rule("linear")
def _linear(result: Tensor, input: Traced, weight: Tensor, bias: Tensor | None = None) -> State:
    constants(weight, bias)
    require(weight.ndim == 2, "with a vector")
    layer = layer_of(input, *_ROWS).then("linear", channels=len(weight), bias=bias is not None)
    return layer.holding(weight, weight=weight, bias=bias)


@_rule("mm", "matmul")
def _product(result: Tensor, input: Traced, other: Tensor) -> State:
    constants(other)
    return _linear(result, input, other.t())


@_rule("batch_norm", spaces=[functional])
def batch_norm(
    result: Tensor,
    input: Traced,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float | None = 0.1,
    eps: float = 1e-5,
) -> State:
    if training or running_mean is None:
        raise Inexpressible("without running statistics")
    constants(running_mean, running_var, weight, bias)
    return (
        layer_of(input)
        .then("batch_norm", eps=eps)
        .holding(
            running_mean,
            weight=torch.ones_like(running_mean) if weight is None else weight,
            bias=torch.zeros_like(running_mean) if bias is None else bias,
            running_mean=running_mean,
            running_var=running_var,
        )
    )


def affine_norm(
    op: str, source: Layer, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Layer:
    constants(weight, bias)
    owner = bias if weight is None else weight
    layer = source.then(op, eps=eps, affine=owner is not None)
    if owner is None:
        return layer
    weight = torch.ones_like(owner) if weight is None else weight
    return layer.holding(
        owner, weight=weight, bias=torch.zeros_like(owner) if bias is None else bias
    )


@_rule("layer_norm", spaces=[functional])
def _layer_norm(
    result: Tensor,
    input: Traced,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> State:
    require(len(normalized_shape) == 1, "over more than the channels")
    return affine_norm("layer_norm", layer_of(input, *_ROWS), weight, bias, eps)


@_rule("normalize", spaces=[functional])
def _normalize(result: Tensor, input: Traced, p: float, dim: int, eps: float, out: None) -> State:
    require(p == 2 and _is_channels(dim, result) and out is None, "but as the channels' L2 norm")
    return layer_of(input).then("l2_norm", eps=eps)


@_rule("norm", "vector_norm", spaces=[torch, Tensor, torch.linalg])
def _length(
    result: Tensor,
    input: Traced,
    p: object = None,
    dim: object = None,
    keepdim: bool = False,
    ord: object = None,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> State:
    euclidean = p in (None, 2, "fro") and ord in (None, 2)
    plain = keepdim and dtype is None and out is None
    require(
        euclidean and plain and _is_channels(dim, result),
        "but as the channels' L2 norm with keepdim=True",
    )
    return Partial(Form.LENGTH, layer_of(input, *_ROWS))


@_rule("pad", spaces=[functional])
def _pad(
    result: Tensor, input: Traced, pad: Sequence[int], mode: str, value: float | None
) -> State:
    even = len(pad) == 4 and pad[0] == pad[1] >= 0 and pad[2] == pad[3] >= 0
    require(even and mode == "constant" and not value, "but with zeros, equally on opposite sides")
    return Partial(Form.PADDED, layer_of(input, Kind.DENSE), (pad[2], pad[0]))


def _pair(value: Axes) -> list[int]:
    return [value] * 2 if isinstance(value, int) else [value[0], value[-1]]


def _dense_conv(
    op: str,
    result: Tensor,
    source: Layer,
    weight: Tensor,
    bias: Tensor | None,
    groups: int,
    **axes: Axes,
) -> Layer:
    constants(weight, bias)
    layer = source.then(op, channels=result.shape[1], size=list(weight.shape[2:]))
    layer.keys |= {name: _pair(values) for name, values in axes.items()}
    layer.keys |= {"bias": bias is not None} | ({"groups": groups} if groups > 1 else {})
    return layer.holding(weight, weight=weight, bias=bias)


@_rule("conv2d")
def _conv2d(
    result: Tensor,
    input: Traced,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Axes = 1,
    padding: Axes | str = 0,
    dilation: Axes = 1,
    groups: int = 1,
) -> State:
    constants(weight)
    if isinstance(padding, str):
        reach = [
            (size - 1) * step for size, step in zip(weight.shape[2:], _pair(dilation), strict=True)
        ]
        require(padding == "valid" or not any(each % 2 for each in reach), "with uneven padding")
        padding = 0 if padding == "valid" else [each // 2 for each in reach]
    padded = partial_of(input, Form.PADDED)
    if padded:
        padding = [own + more for own, more in zip(_pair(padding), padded.detail, strict=True)]
    source = padded.layer if padded else layer_of(input, Kind.DENSE)
    axes = {"stride": stride, "padding": padding, "dilation": dilation}
    return _dense_conv("conv", result, source, weight, bias, groups, **axes)


@_rule("conv_transpose2d")
def _conv_transpose2d(
    result: Tensor,
    input: Traced,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Axes = 1,
    padding: Axes = 0,
    output_padding: Axes = 0,
    groups: int = 1,
    dilation: Axes = 1,
) -> State:
    axes = {
        "stride": stride,
        "padding": padding,
        "output_padding": output_padding,
        "dilation": dilation,
    }
    return _dense_conv(
        "transposed_conv", result, layer_of(input, Kind.DENSE), weight, bias, groups, **axes
    )
