"""The layers that have no state."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor, nn

from q7._errors import require
from q7.nn._arithmetic import ONE, clip
from q7.nn._device import dev


class Elementwise(nn.Module):
    """Combines two or more tensors of one shape, and clips once, at the end."""

    _key: ClassVar[str]  # In a description.

    def __init__(self) -> None:
        super().__init__()
        self._scale = 1 if dev.simulate else ONE

    def forward(self, *operands: Tensor) -> Tensor:
        require(
            len(operands) >= 2, f"{type(self).__name__} needs operands", "pass two or more tensors"
        )
        return clip(self._combine([x * self._scale for x in operands])) / self._scale

    def _combine(self, operands: list[Tensor]) -> Tensor:
        raise NotImplementedError


def _bitwise(operation: Callable[[Tensor, Tensor], Tensor], operands: list[Tensor]) -> Tensor:
    as_bytes = (clip(x.detach().round()).to(torch.int8) for x in operands)
    return functools.reduce(operation, as_bytes).to(operands[0].dtype)


class Add(Elementwise):
    """The clipped sum of two or more tensors."""

    _key = "add"

    def _combine(self, operands: list[Tensor]) -> Tensor:
        return functools.reduce(operator.add, operands)


class Sub(Elementwise):
    """The first tensor minus the others, clipped."""

    _key = "sub"

    def _combine(self, operands: list[Tensor]) -> Tensor:
        return functools.reduce(operator.sub, operands)


class BitwiseOr(Elementwise):
    """Works on the accelerator's bytes, and passes no gradient."""

    _key = "or"

    def _combine(self, operands: list[Tensor]) -> Tensor:
        return _bitwise(operator.or_, operands)


class BitwiseXor(Elementwise):
    """Works on the accelerator's bytes, and passes no gradient."""

    _key = "xor"

    def _combine(self, operands: list[Tensor]) -> Tensor:
        return _bitwise(operator.xor, operands)


class Empty(nn.Module):
    """Returns its input."""

    def forward(self, x: Tensor) -> Tensor:
        return x
