"""Times ONNX Runtime's int8 operators on a network of the same sizes, with random weights.

Only its speed is of use: it does not round as the accelerator does.
"""

import time
from typing import Any

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]
from onnx import helper, numpy_helper

Outline = dict[str, Any]
"""A network, or a part of it, as q7_bench prints it."""

Value = tuple[str, str, str]
"""The names of a quantized tensor, of its scale and of its zero point."""

NETWORK_INPUT = -1
CONTRIB = "com.microsoft"


class UnsupportedError(Exception):
    """The network has something that this peer cannot do in int8."""


class Graph:
    def __init__(self, network: Outline) -> None:
        self.network = network
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.scale = self.constant(np.float32(1 / 128))
        self.signed = self.constant(np.uint8(128))
        self.values: dict[int, Value] = {NETWORK_INPUT: ("input", self.scale, self.signed)}
        for layer in network["layers"]:
            self.values[layer["number"]] = self.layer(layer)

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def contrib(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.node(operator, *inputs, domain=CONTRIB, **attributes)

    def layer(self, layer: Outline) -> Value:
        if not layer["only_joins"] or not set(layer["sources"]) <= set(self.values):
            raise UnsupportedError("cropping, reshaping and data buffers")
        operands = [self.values[source] for source in layer["sources"]]
        if "pool" in layer and layer["pool_first"]:
            operands = [self.pool(operand, layer["pool"]) for operand in operands]
        value = self.combine(operands, layer["elementwise"])
        if "pool" in layer and not layer["pool_first"]:
            value = self.pool(value, layer["pool"])
        if layer["flatten"]:
            value = (self.node("Reshape", value[0], self.constant([0, -1, 1, 1])), *value[1:])
        return self.convolve(value, layer["conv"]) if "conv" in layer else value

    def combine(self, operands: list[Value], elementwise: str) -> Value:
        result = (self.scale, self.signed)
        if elementwise not in ("", "add"):
            raise UnsupportedError(f"element-wise {elementwise}")
        if len(operands) > 1 and not elementwise:
            parts = [name for operand in operands for name in operand]
            return (self.contrib("QLinearConcat", *result, *parts, axis=1), *result)
        total = operands[0]
        for operand in operands[1:]:
            total = (self.contrib("QLinearAdd", *total, *operand, *result), *result)
        return total

    def pool(self, value: Value, pool: Outline) -> Value:
        window = {"kernel_shape": pool["window"], "strides": pool["stride"]}
        if not pool["average"]:
            name = self.node("MaxPool", value[0], dilations=pool["dilation"], **window)
        elif pool["dilation"] == [1, 1]:
            name = self.contrib("QLinearAveragePool", *value, *value[1:], **window)
        else:
            raise UnsupportedError("dilated averages")
        return (name, *value[1:])

    def convolve(self, value: Value, conv: Outline) -> Value:
        if conv["transposed"]:
            raise UnsupportedError("transposed convolutions")
        groups = conv["inputs"] if conv["depthwise"] else 1
        shape = (conv["outputs"], conv["inputs"] // groups, *conv["kernel"])
        weights = self.constant(self.random.integers(-128, 128, shape, dtype=np.int8))
        # Clipping at a zero point of 0 is a ReLU that costs nothing.
        result = (self.scale, self.constant(np.uint8(0)) if conv["relu"] else self.signed)
        name = self.node(
            "QLinearConv",
            *value,
            *(weights, self.scale, self.constant(np.int8(0))),
            *result,
            pads=2 * conv["padding"],
            dilations=[conv["dilation"], 1],
            group=groups,
        )
        return (name, *result)

    def serialized(self) -> bytes:
        def port(source: int, shape: list[Any] | None) -> onnx.ValueInfoProto:
            name = self.values[source][0]
            return helper.make_tensor_value_info(name, onnx.TensorProto.UINT8, shape)

        inputs = [port(NETWORK_INPUT, ["batch", *self.network["input"]])]
        outputs = [port(number, None) for number in self.network["outputs"]]
        model = helper.make_model(
            helper.make_graph(self.nodes, "peer", inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)],
            ir_version=8,
        )
        return bytes(model.SerializeToString())


def version() -> str:
    return str(onnxruntime.__version__)


def inputs_per_second(network: Outline, threads: int) -> float:
    """The best of several rounds at several batch sizes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(Graph(network).serialized(), options)
    random = np.random.default_rng(0)
    best = 0.0
    for batch in (1, 8, 64):
        feed = {"input": random.integers(0, 256, (batch, *network["input"]), dtype=np.uint8)}
        for _ in range(3):
            start = time.perf_counter()
            done = 0
            while time.perf_counter() < start + 0.1:
                session.run(None, feed)
                done += batch
            best = max(best, done / (time.perf_counter() - start))
    return best
