"""Exports a model of `q7.nn` layers, and proves that the simulator computes the same."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from q7._errors import CheckFailed, require
from q7._export.functions import EXACT, Untranslatable
from q7._export.fuse import diagonal, fuse
from q7._export.graph import Combine, Convolve, Node, Pool, Weights, before_reshaping
from q7._export.lower import Lowering
from q7._export.record import Recorder
from q7._network import Network
from q7.nn._arithmetic import ONE
from q7.nn._device import Target, chip_of, dev
from q7.nn._elementwise import Elementwise
from q7.nn._module import QuantizationAwareModule, pair
from q7.nn._qat import unwrapped


def _checkpoint_form(weight: Tensor, bias: Tensor | None, bits: int, shift: int) -> Weights:
    """With the settings that let `q7.nn` layers load it again."""
    settings = {
        "output_shift": shift,
        "weight_bits": bits,
        "bias_bits": bits,
        "quantize_activation": 1,
        "adjust_output_shift": 0,
    }
    arrays = {name: torch.tensor([float(value)]) for name, value in settings.items()}
    arrays["op.weight"] = weight
    if bias is not None:
        arrays["op.bias"] = bias * 2 ** (bits - 1)
    return Weights(arrays, bits)


def _identity(node: Node) -> Convolve:
    """128 is no 8-bit weight, so this is a half, doubled by the shift."""
    step = diagonal(node, torch.full(node.shape[:1], ONE / 2))
    weights = _checkpoint_form(step.weights.arrays["op.weight"], None, 8, 1)
    return replace(step, weights=replace(weights, inserted=True))


class _LayerRecorder(Recorder):
    def __init__(self, model: nn.Module, scale: int) -> None:
        super().__init__(model, EXACT)
        self._scale = scale
        self._shared: dict[object, Weights] = {}

    def is_whole(self, module: nn.Module) -> bool:
        return isinstance(module, (QuantizationAwareModule, Elementwise))

    def translate_whole(self, module: Any, *operands: Tensor) -> tuple[list[Any], Sequence[Any]]:
        if not operands:
            raise Untranslatable("the layer gets its input by keyword", "pass it by position")
        if isinstance(module, Elementwise):
            return [Combine(module._key)], operands
        steps: list[Any] = []
        if module.pool is not None:
            pool = module.pool
            settings = map(pair, (pool.kernel_size, pool.stride, getattr(pool, "dilation", 1)))
            in_one_axis = module._axes() == 1
            steps.append(
                Pool(
                    f"{module.pooling.lower()}_pool",
                    *((rows, 1 if in_one_axis else columns) for rows, columns in settings),
                )
            )
        if module.op is not None:
            steps.append(self._convolve(module))
        return steps, operands

    def integers_of(self, node: Node, tensor: Tensor) -> Tensor:
        source = before_reshaping(node)
        is_scaled_wide = isinstance(source.step, Convolve) and source.step.wide and self._scale > 1
        return tensor * (
            self._scale * 2 ** (source.step.weights.bits - 1) if is_scaled_wide else self._scale
        )

    def _convolve(self, layer: Any) -> Convolve:
        op, parameters = layer.op, layer._quantized()
        key = (op.weight, op.bias, parameters.bits, parameters.output_shift)
        if key not in self._shared:
            self._shared[key] = _checkpoint_form(
                parameters.weight, parameters.bias, parameters.bits, parameters.output_shift
            )
        kernel_size = pair(getattr(op, "kernel_size", 1))[0]
        return Convolve(
            operator=type(op).__name__.lower(),
            weights=self._shared[key],
            kernel_size=kernel_size,
            pad=pair(getattr(op, "padding", 0))[0],
            dilation=pair(getattr(op, "dilation", 1))[0] if kernel_size > 1 else 1,
            groups=getattr(op, "groups", 1),
            activation=layer.activation and layer.activation.lower(),
            wide=layer.wide,
        )


def _target_of(model: nn.Module) -> Target:
    layers = {
        name: m for name, m in model.named_modules() if isinstance(m, QuantizationAwareModule)
    }
    target = next((layer._target for layer in layers.values()), dev)
    for name, layer in layers.items():
        require(
            layer._is_quantized(),
            f"`{name or type(layer).__name__}` is still in the float stage",
            "call `q7.nn.fuse_bn_layers` and `q7.nn.initiate_qat`, and train for some more epochs",
        )
        require(
            layer._target == target,
            f"`{name}` was built for {layer._target}, and other layers for {target}",
            "call `q7.nn.set_device` once, before building the model",
        )
    return target


def _check(network: Network, lowering: Lowering, inputs: Tensor) -> None:
    simulated = network.run_layers(inputs)
    for number, node in enumerate(lowering.nodes):
        if node.integers is None:
            continue
        expected = node.integers.flatten().cpu()
        # In the model's type, where a wide sum beyond 2^24 is the nearest float.
        actual = torch.from_numpy(simulated[number]).flatten().to(expected.dtype)
        if not torch.equal(actual, expected):
            fault = node.origin.fault(
                "the model and the simulator give different values here",
                "drop any hook or subclass that changes what this layer computes",
            )
            raise CheckFailed([fault])


def export(model: nn.Module, example_input: Tensor) -> Network:
    """Turns a model of `q7.nn` layers into a network, which needs no YAML written by hand.

    The model runs once, in evaluation mode. Every layer's output is then compared with the
    simulator's. An operation that the accelerator cannot run raises `Error`, with its source line.

    Args:
        model: In quantization-aware training or in simulation mode. It is left as it was.
        example_input: A batch, as the model takes it. It is rounded to the accelerator's values.

    Returns:
        A network whose `run` gives the model's outputs as integers, in the model's order.
    """
    model = unwrapped(model)
    target = _target_of(model)
    require(
        isinstance(example_input, Tensor)
        and 2 <= example_input.dim() <= 4
        and example_input.numel(),
        "the example is not a batch of inputs",
        "give one tensor of N x C x H x W, N x C x L or N x C",
    )
    scale = 1 if target.simulate else ONE
    inputs = (example_input.detach() * float(scale)).round().clamp(-ONE, ONE - 1)
    graph = _LayerRecorder(model, scale).record(inputs / scale)
    fuse(graph, _identity)
    lowering = Lowering(graph, chip_of(target), _identity)
    with lowering.blaming_the_model():
        network = Network(
            lowering.description(),
            lowering.state,
            lowering.input_shape,
            device=str(target.device),
            avg_pool_rounding=target.round_avg,
        )
    lowering.adapt(network)
    _check(network, lowering, inputs)
    return network
