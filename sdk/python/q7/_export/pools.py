"""Restates pools in the terms that the accelerator has, without changing what they cover."""

from __future__ import annotations

from dataclasses import replace

from q7._export.graph import Graph, Node, Pool

_LARGEST = 16  # Of a window's side, and of a stride.


def _first_half(node: Node) -> Pool | None:
    """A pool that leaves windows of a legal size."""
    pool = node.step
    if max(pool.window) <= _LARGEST or pool.dilation != (1, 1):
        return None
    sides = (*node.inputs[0].shape[1:], 1)[:2]
    axes = [
        (window, stride)
        for window, stride, side in zip(pool.window, pool.stride, sides)
        if side > 1
    ]
    for factor in range(2, _LARGEST + 1):
        if all(
            window % factor == stride % factor == 0 and window <= factor * _LARGEST
            for window, stride in axes
        ):
            rows, columns = (factor if side > 1 else 1 for side in sides)
            return Pool(pool.key, (rows, columns), (rows, columns))
    return None


def _split(graph: Graph, node: Node, first: Pool) -> Node:
    def divided(sizes: tuple[int, int]) -> tuple[int, int]:
        return sizes[0] // first.window[0], sizes[1] // first.window[1]

    earlier = Node(first, node.inputs, first.shape_after(node.inputs[0].shape), node.origin)
    graph.nodes.insert(graph.nodes.index(node), earlier)
    node.step = replace(
        node.step, window=divided(node.step.window), stride=divided(node.step.stride)
    )
    node.inputs = [earlier]
    return earlier


def _simplify(node: Node) -> None:
    """There is one stride for both axes, but an axis with a single window can take another."""
    rows, columns = (
        spacing if window > 1 else 1
        for window, spacing in zip(node.step.window, node.step.dilation)
    )
    pool = node.step = replace(node.step, dilation=(rows, columns))
    for stride in (*pool.stride, *range(1, _LARGEST + 1)):
        square = replace(pool, stride=(stride, stride))
        if stride <= _LARGEST and square.shape_after(node.inputs[0].shape) == node.shape:
            node.step = square
            return


def restate_pools(graph: Graph) -> None:
    for node in [node for node in graph.nodes if isinstance(node.step, Pool)]:
        first = _first_half(node)
        if first:
            _simplify(_split(graph, node, first))
        _simplify(node)
