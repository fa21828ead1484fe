"""What a model computes, as steps that the accelerator knows."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from q7._errors import Diagnostic, Error, error_at

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Origin:
    """The line of the user's code, and the innermost module, that caused a step."""

    file: str | None = None
    line: int = 0
    module: str = ""

    def fault(self, message: str, way_out: str) -> Diagnostic:
        within = f"in `{self.module}`: " if self.module else ""
        return error_at(within + message, way_out, self.file, self.line)


@dataclass(frozen=True)
class Input:
    pass


@dataclass(frozen=True)
class Pool:
    key: str  # "max_pool" or "avg_pool"
    window: tuple[int, int]
    stride: tuple[int, int]
    dilation: tuple[int, int] = (1, 1)

    def shape_after(self, shape: Shape) -> Shape:
        axes = zip(shape[1:], self.window, self.stride, self.dilation)
        return shape[0], *(
            (size - (window - 1) * spacing - 1) // step + 1 for size, window, step, spacing in axes
        )


@dataclass(frozen=True, eq=False)
class Weights:
    """Layers with the same object share their weights. The keys are those of a checkpoint."""

    arrays: dict[str, Tensor]
    bits: int | None = None
    inserted: bool = False  # The model has no such weights.

    def has_bias(self) -> bool:
        return "op.bias" in self.arrays and bool(self.arrays["op.bias"].any())


@dataclass(frozen=True)
class Convolve:
    operator: str  # As in a description.
    weights: Weights
    kernel_size: int = 1
    pad: int = 0
    dilation: int = 1
    groups: int = 1
    activation: str | None = None
    wide: bool = False


@dataclass(frozen=True)
class Combine:
    key: str  # "add", "sub", "or" or "xor"


@dataclass(frozen=True)
class Join:
    axis: int  # 0 for channels, 1 for rows.


@dataclass(frozen=True)
class Reshape:
    pass


@dataclass(frozen=True)
class Relu:
    pass


@dataclass(frozen=True)
class Rescale:
    """A batch norm in evaluation mode: one factor and one offset for each channel."""

    factor: Tensor
    offset: Tensor


@dataclass(frozen=True)
class Unsupported:
    """An error only if an output depends on it."""

    message: str
    way_out: str


@dataclass(eq=False)
class Node:
    step: Any
    inputs: list[Node]
    shape: Shape  # Of one sample.
    origin: Origin
    integers: Tensor | None = field(default=None, repr=False)  # What the simulator must give.

    def refuse(self, message: str, way_out: str) -> Error:
        return Error([self.origin.fault(message, way_out)])


@dataclass
class Graph:
    nodes: list[Node]  # In the order of execution.
    outputs: list[Node]

    def prune(self) -> None:
        needed = set(self.outputs)
        for node in reversed(self.nodes):
            if node in needed:
                needed.update(node.inputs)
        self.nodes = [node for node in self.nodes if node in needed]

    def uses(self, node: Node) -> int:
        return self.outputs.count(node) + sum(user.inputs.count(node) for user in self.nodes)

    def bypass(self, node: Node) -> None:
        """Its users read its input instead."""
        for readers in (self.outputs, *(user.inputs for user in self.nodes)):
            readers[:] = [node.inputs[0] if read is node else read for read in readers]
        self.nodes.remove(node)


def before_reshaping(node: Node) -> Node:
    return before_reshaping(node.inputs[0]) if isinstance(node.step, Reshape) else node


def chip_shape(shape: Shape) -> Shape:
    """Channels, rows and columns. Data with fewer axes has one column, or one pixel."""
    return (*shape, 1, 1, 1)[:3] if len(shape) <= 3 else (*shape[:2], math.prod(shape[2:]))
