"""PyTorch's functions as steps of a graph.

A translator has the parameters of the function that it stands for. It returns the step and the
tensors that this reads, or no step if the function changes nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from q7._export.graph import Combine, Convolve, Join, Pool, Relu, Rescale, Reshape, Weights
from q7.nn._module import pair

Steps = tuple[list[Any], Sequence[Any]]
Translator = Callable[..., Steps]


class Untranslatable(Exception):
    """Its arguments are the cause and the way out."""


def _need(holds: object, message: str, way_out: str) -> None:
    if not holds:
        raise Untranslatable(message, way_out)


def _same_for_both_axes(name: str, value: Any) -> int:
    first, second = pair(value)
    _need(
        first == second,
        f"the {name} is {first} for rows but {second} for columns",
        "the accelerator has one for both",
    )
    return first


def _unchanged(input: Tensor, *_args: Any, **_kwargs: Any) -> Steps:
    return [], [input]


def _reshape(input: Tensor, *_args: Any, **_kwargs: Any) -> Steps:
    return [Reshape()], [input]


def _dropout(input: Tensor, p: float = 0.5, training: bool = True, **_kwargs: Any) -> Steps:
    _need(
        not (training and p),
        "this dropout is on in evaluation mode too",
        "pass `training=self.training`",
    )
    return [], [input]


def _relu(input: Tensor, inplace: bool = False) -> Steps:
    return [Relu()], [input]


def _cat(tensors: Sequence[Tensor], dim: int = 0, axis: int | None = None) -> Steps:
    within_sample = (dim if axis is None else axis) % tensors[0].dim() - 1
    _need(
        within_sample in (0, 1),
        "tensors are joined along an axis other than channels or rows",
        "use `dim=1`",
    )
    return [Join(within_sample)] * (len(tensors) > 1), tensors


def _pool(
    key: str,
    input: Tensor,
    size: Any,
    stride: Any,
    padding: Any,
    ceil_mode: bool,
    dilation: Any = 1,
) -> Steps:
    _need(not any(pair(padding)), "the accelerator pools without padding", "drop `padding`")
    settings = [pair(value) for value in (size, stride or size, dilation)]
    if input.dim() == 3:
        settings = [(rows, 1) for rows, _ in settings]
    has_remainder = any(
        (length - (window - 1) * spacing - 1) % step
        for length, window, step, spacing in zip(input.shape[2:], *settings)
    )
    _need(
        not (ceil_mode and has_remainder),
        "the accelerator pools only whole windows",
        "drop `ceil_mode`",
    )
    return [Pool(key, *settings)], [input]


def _max_pool(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Steps:
    return _pool("max_pool", input, kernel_size, stride, padding, ceil_mode, dilation)


def _avg_pool(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Steps:
    _need(
        divisor_override is None,
        "an average is divided by its window's size",
        "drop `divisor_override`",
    )
    return _pool("avg_pool", input, kernel_size, stride, padding, ceil_mode)


def _adaptive(key: str) -> Translator:
    def translate(input: Tensor, output_size: Any, return_indices: bool = False) -> Steps:
        sizes = [
            (length, wanted or length) for length, wanted in zip(input.shape[2:], pair(output_size))
        ]
        _need(
            all(length % wanted == 0 for length, wanted in sizes),
            "this adaptive pool has windows of several sizes",
            "choose an output size that divides the input's",
        )
        window = [length // wanted for length, wanted in sizes]
        return _pool(key, input, window, window, 0, False) if max(window) > 1 else ([], [input])

    return translate


def _mean(input: Tensor, dim: Any = None, keepdim: bool = False) -> Steps:
    axes = sorted({axis % input.dim() for axis in ([dim] if isinstance(dim, int) else dim or [])})
    _need(
        axes == list(range(2, input.dim())) and axes,
        "this mean is not over all pixels",
        "use an average pool",
    )
    return [*_adaptive("avg_pool")(input, 1)[0], Reshape()], [input]


def _arithmetic(key: str) -> Translator:
    def translate(input: Tensor, other: Any, alpha: float = 1) -> Steps:
        if not isinstance(other, Tensor) and other == 0:  # Python's `sum` starts so.
            return [], [input]
        _need(
            isinstance(other, Tensor) and other.shape == input.shape and alpha == 1,
            f"`{key}` takes only two results of layers, of one shape",
            "move a constant into a layer's bias, or normalise the data before the model",
        )
        return [Combine(key)], [input, other]

    return translate


def _weights(weight: Tensor, bias: Tensor | None) -> Weights:
    return Weights(
        {"op.weight": weight} if bias is None else {"op.weight": weight, "op.bias": bias}
    )


def _convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Steps:
    kernel = _same_for_both_axes("kernel size", weight.shape[2:])
    spacing = _same_for_both_axes("dilation", dilation) if kernel > 1 else 1
    if isinstance(padding, str):
        reach = (kernel - 1) * spacing
        _need(
            padding == "valid" or reach % 2 == 0,
            "this padding differs between the sides",
            "use an odd kernel size",
        )
        padding = 0 if padding == "valid" else reach // 2
    pad = _same_for_both_axes("padding", padding)
    steps: list[Any] = [
        Convolve(f"conv{weight.dim() - 2}d", _weights(weight, bias), kernel, pad, spacing, groups)
    ]
    # The accelerator has no stride, but a pool of one pixel drops rows and columns.
    step = _same_for_both_axes("stride", stride)
    if step > 1:
        thinning = Pool("max_pool", (1, 1), (step, step if weight.dim() == 4 else 1))
        steps.insert(0 if kernel == 1 and pad == 0 else 1, thinning)
    return steps, [input]


def _transposed(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Steps:
    _need(
        [*map(pair, (weight.shape[2:], stride, output_padding, dilation))]
        == [(3, 3), (2, 2), (1, 1), (1, 1)],
        "the accelerator has only one kind of transposed convolution",
        "use `kernel_size=3, stride=2, output_padding=1`",
    )
    pad = _same_for_both_axes("padding", padding)
    return [Convolve("convtranspose2d", _weights(weight, bias), 3, pad, groups=groups)], [input]


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Steps:
    return [Convolve("linear", _weights(weight, bias))], [input]


def _batch_norm(
    input: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Steps:
    _need(
        not training, "this batch norm has no running statistics", "use `track_running_stats=True`"
    )
    factor = torch.rsqrt(running_var.float() + eps) * (1 if weight is None else weight)
    return [Rescale(factor, (0 if bias is None else bias) - running_mean * factor)], [input]


def _table(rows: dict[str, Translator]) -> dict[str, Translator]:
    return {name: translator for names, translator in rows.items() for name in names.split()}


# These keep values on the accelerator's grid, so they may stand between `q7.nn` layers.
EXACT = _table(
    {
        "contiguous clone detach float double cpu cuda to type_as": _unchanged,
        "view reshape flatten unflatten squeeze unsqueeze view_as reshape_as": _reshape,
        "dropout dropout1d dropout2d": _dropout,
        "relu": _relu,
        "cat concat concatenate": _cat,
        "max_pool1d max_pool2d": _max_pool,
        "adaptive_max_pool1d adaptive_max_pool2d": _adaptive("max_pool"),
    }
)

# These round on the accelerator, so only calibration takes them.
FLOAT = _table(
    {
        "conv1d conv2d": _convolution,
        "conv_transpose2d": _transposed,
        "linear": _linear,
        "batch_norm": _batch_norm,
        "avg_pool1d avg_pool2d": _avg_pool,
        "adaptive_avg_pool1d adaptive_avg_pool2d": _adaptive("avg_pool"),
        "mean": _mean,
        "add iadd radd": _arithmetic("add"),
        "sub isub": _arithmetic("sub"),
    }
)

_INSTEAD = [
    ("add iadd radd", "use `q7.nn.Add`, which clips as the accelerator does"),
    ("sub isub", "use `q7.nn.Sub`, which clips as the accelerator does"),
    ("or bitwise_or xor bitwise_xor", "use `q7.nn.BitwiseOr` or `q7.nn.BitwiseXor`"),
    (
        "conv1d conv2d conv_transpose2d linear",
        "use the layer of `q7.nn`; or convert a model that has none with `q7.calibrate`",
    ),
    ("batch_norm", "use a layer such as `q7.nn.FusedConv2dBNReLU`"),
    (
        "avg_pool1d avg_pool2d adaptive_avg_pool1d adaptive_avg_pool2d mean",
        "use `q7.nn.AvgPool2d` or `q7.nn.AvgPool1d`, which truncate as the accelerator does",
    ),
    (
        "softmax log_softmax argmax",
        "return the scores; the firmware's `softmax` option turns them into shares",
    ),
    (
        "sigmoid tanh gelu silu mish elu leaky_relu prelu relu6 hardtanh hardswish clamp",
        "use ReLU; or end the model before this, and apply it on the CPU",
    ),
    ("abs", "give the layer before it `activation='Abs'`"),
    ("interpolate pixel_shuffle", "upsample with a transposed convolution of stride 2"),
    (
        "mul imul rmul div truediv itruediv",
        "move a constant factor into a layer's weights; a product of two results needs the CPU",
    ),
    ("pad", "use the convolution's own `padding`, which is zeros"),
    (
        "permute transpose getitem split chunk stack",
        "return the layer's output as it is, and rearrange it on the CPU",
    ),
    ("layer_norm group_norm instance_norm", "use batch norm, which is folded into the weights"),
]


def way_out_of(function: str) -> str:
    found = (advice for names, advice in _INSTEAD if function in names.split())
    return next(
        found,
        "use convolutions, pooling, ReLU, sums and `torch.cat`; the rest needs the CPU",
    )
