"""Merges batch norms and ReLUs into convolutions, the only place where the accelerator has them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from q7._export.graph import Convolve, Graph, Join, Node, Pool, Relu, Rescale, Reshape, Weights


def diagonal(node: Node, factor: Tensor, offset: Tensor | None = None) -> Convolve:
    """A 1x1 convolution of floats that leaves the channels apart. 8 bits keep it precise."""
    axes = 1 if len(node.shape) == 2 else 2
    weight = torch.diag(factor).reshape(len(factor), len(factor), *[1] * axes)
    arrays = {"op.weight": weight} if offset is None else {"op.weight": weight, "op.bias": offset}
    return Convolve(f"conv{axes}d", Weights(arrays, bits=8, inserted=True))


def _keeps_order(node: Node) -> bool:
    return isinstance(node.step, Reshape) or (
        isinstance(node.step, Pool) and node.step.key == "max_pool"
    )


def _only_thins(node: Node) -> bool:
    return isinstance(node.step, Pool) and node.step.window == (1, 1)


def _path_to_convolution(graph: Graph, node: Node, commutes: Callable[[Node], bool]) -> list[Node]:
    """From `node`'s input back to a convolution that nothing else reads; empty if there is none."""
    path = [node.inputs[0]]
    while commutes(path[-1]):
        path.append(path[-1].inputs[0])
    step = path[-1].step
    is_open = isinstance(step, Convolve) and step.activation is None and not step.wide
    return path if is_open and all(graph.uses(link) == 1 for link in path) else []


def _is_never_negative(node: Node) -> bool:
    if isinstance(node.step, (Pool, Reshape, Join)):
        return all(map(_is_never_negative, node.inputs))
    return isinstance(node.step, Convolve) and node.step.activation is not None


def _fuse_relu(graph: Graph, node: Node, identity: Callable[[Node], Convolve]) -> None:
    path = _path_to_convolution(graph, node, _keeps_order)
    if not path and not _is_never_negative(node.inputs[0]):
        node.step = replace(identity(node), activation="relu")
        return
    if path:
        path[-1].step = replace(path[-1].step, activation="relu")
    for link in path:
        link.integers = None if link.integers is None else link.integers.relu()
    graph.bypass(node)


def _fuse_rescale(graph: Graph, node: Node) -> None:
    factor, offset = node.step.factor, node.step.offset
    path = _path_to_convolution(graph, node, _only_thins)
    if not path:
        node.step = diagonal(node, factor, offset)
        return
    convolve = path[-1].step
    weight = convolve.weights.arrays["op.weight"]
    shape = [1] * weight.dim()
    shape[int(convolve.operator == "convtranspose2d" and convolve.groups == 1)] = -1
    bias = convolve.weights.arrays.get("op.bias", 0) * factor + offset
    arrays = {"op.weight": weight * factor.reshape(shape), "op.bias": bias}
    path[-1].step = replace(convolve, weights=replace(convolve.weights, arrays=arrays))
    graph.bypass(node)


def fuse(graph: Graph, identity: Callable[[Node], Convolve]) -> None:
    """One that no convolution can take gets a 1x1 convolution of its own."""
    for node in list(graph.nodes):
        if isinstance(node.step, Relu):
            _fuse_relu(graph, node, identity)
        elif isinstance(node.step, Rescale):
            _fuse_rescale(graph, node)
