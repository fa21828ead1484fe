"""Runs a model on an example and notes what it does. Any Python control flow is fine."""

from __future__ import annotations

import contextlib
import inspect
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode

from q7._errors import Error, require
from q7._export.functions import Translator, Untranslatable, way_out_of
from q7._export.graph import Graph, Input, Node, Origin, Pool, Shape, Unsupported

_LIBRARIES = (
    os.path.dirname(torch.__file__) + os.sep,
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
)


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(item)


@contextlib.contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    modes = [(module, module.training) for module in model.modules()]
    try:
        with torch.inference_mode(False), torch.no_grad():
            model.eval()
            yield
    finally:
        for module, training in modes:
            module.training = training


class Recorder(TorchFunctionMode):
    """Knows PyTorch's functions by `functions`. A subclass may take some modules as a whole."""

    def __init__(self, model: nn.Module, functions: Mapping[str, Translator]) -> None:
        super().__init__()
        self._model, self._functions = model, functions
        self._names = {module: name for name, module in model.named_modules()}
        self._thread = threading.get_ident()
        self._running: list[nn.Module] = []
        self._nodes: list[Node] = []
        # By `id`. Holding the tensor keeps that unique; its version tells of changes in place.
        self._known: dict[int, tuple[Tensor, int, Node]] = {}
        self._batch = 0

    def record(self, example: Tensor) -> Graph:
        with contextlib.ExitStack() as stack:
            stack.enter_context(evaluating(self._model))
            example = example.detach().clone()
            self._batch = len(example)
            self._note(Input(), [], example)
            stack.enter_context(register_module_forward_pre_hook(self._enter))
            stack.enter_context(register_module_forward_hook(self._leave))
            with self:
                result = self._model(example)
        graph = Graph(self._nodes, [self._node_of(tensor) for tensor in tensors_in(result)])
        require(graph.outputs, "the model returns no tensor", "return one, or a tuple of them")
        graph.prune()
        faults = [
            node.origin.fault(node.step.message, node.step.way_out)
            for node in graph.nodes
            if isinstance(node.step, Unsupported)
        ]
        if faults:
            raise Error(list(dict.fromkeys(faults)))
        return graph

    def is_whole(self, module: nn.Module) -> bool:
        return False

    def translate_whole(self, module: Any, *operands: Tensor) -> tuple[list[Any], Sequence[Any]]:
        raise NotImplementedError

    def integers_of(self, node: Node, tensor: Tensor) -> Tensor | None:
        return None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        read = [tensor for tensor in tensors_in((args, kwargs)) if id(tensor) in self._known]
        if not read or any(map(self.is_whole, self._running)):
            return func(*args, **kwargs)
        # Before the call, which may change a tensor in place.
        nodes = {id(tensor): self._node_of(tensor) for tensor in read}
        name = getattr(func, "__name__", "").strip("_")
        if name == "get":  # A property, such as `x.T`.
            name = getattr(getattr(func, "__self__", None), "__name__", name)
        result = func(*args, **kwargs)
        if name == "setitem":
            self._note_call(name, lambda: self._translate(name, args, kwargs), nodes, args[0])
        for tensor in tensors_in(result):
            self._note_call(name, lambda: self._translate(name, args, kwargs), nodes, tensor)
        return result

    def _translate(
        self, name: str, args: Sequence[Any], kwargs: Any
    ) -> tuple[list[Any], Sequence[Any]]:
        if name not in self._functions:
            raise Untranslatable(
                f"the accelerator cannot run `{name}` as PyTorch does", way_out_of(name)
            )
        try:
            inspect.signature(self._functions[name]).bind(*args, **kwargs)
        except TypeError as error:
            raise Untranslatable(
                f"q7 does not know this form of `{name}`: {error}", "call it without that"
            ) from None
        axes = re.search(r"(?:pool|conv|transpose)(\d)d", name)
        if axes and next(tensors_in((args, kwargs))).dim() != int(axes[1]) + 2:
            raise Untranslatable(
                f"`{name}` takes the batch axis for the channels here",
                "use the function for this number of axes",
            )
        return self._functions[name](*args, **kwargs)

    def _note_call(
        self, name: str, translate: Callable[[], Any], nodes: dict[int, Node], result: Tensor
    ) -> None:
        try:
            steps, operands = translate()
            if not result.is_floating_point():
                raise Untranslatable(f"`{name}` gives {result.dtype}", "keep the data in floats")
            if {id(operand) for operand in operands} != nodes.keys():
                raise Untranslatable(
                    f"`{name}` mixes data with constants in a way that the accelerator cannot",
                    "only weights and biases can be constant, and they cannot depend on the input",
                )
        except Untranslatable as reason:
            self._note(Unsupported(*reason.args), list(nodes.values()), result)
            return
        inputs = [nodes[id(operand)] for operand in operands]
        for step in steps[:-1]:
            shape = (
                step.shape_after(inputs[0].shape)
                if isinstance(step, Pool)
                else self._unstrided(step, inputs[0], result)
            )
            inputs = [Node(step, inputs, shape, self._origin())]
            self._nodes += inputs
        if steps:
            self._note(steps[-1], inputs, result)
        else:
            self._known[id(result)] = (result, result._version, inputs[0])

    @staticmethod
    def _unstrided(step: Any, source: Node, result: Tensor) -> Shape:
        growth = 2 * step.pad - (step.kernel_size - 1) * step.dilation
        return result.shape[1], *(size + growth for size in source.shape[1:])

    def _note(self, step: Any, inputs: list[Node], result: Tensor) -> Node:
        shape = tuple(result.shape)
        if shape[:1] == (self._batch,):
            shape = shape[1:]
        elif self._batch > 1 and not isinstance(step, Unsupported):
            step = Unsupported(
                "this mixes the samples of a batch", "keep the batch as the first axis"
            )
        node = Node(step, inputs, shape, self._origin())
        node.integers = self.integers_of(node, result)
        self._nodes.append(node)
        self._known[id(result)] = (result, result._version, node)
        return node

    def _node_of(self, tensor: Tensor) -> Node:
        if id(tensor) not in self._known:
            fault = Unsupported(
                "this tensor is not computed from the input by PyTorch",
                "drop it, or compute it on the CPU",
            )
            return self._note(fault, [], tensor)
        _, version, node = self._known[id(tensor)]
        if version == tensor._version:
            return node
        fault = Unsupported(
            "this tensor was changed in place through another view of it",
            "do without `inplace=True` and `+=` there",
        )
        return self._note(fault, [node], tensor)

    def _origin(self) -> Origin:
        module = next((self._names[m] for m in reversed(self._running) if m in self._names), "")
        frame = inspect.currentframe()
        while frame and frame.f_code.co_filename.startswith(_LIBRARIES):
            frame = frame.f_back
        return (
            Origin(frame.f_code.co_filename, frame.f_lineno, module)
            if frame
            else Origin(module=module)
        )

    def _enter(self, module: nn.Module, _operands: Any) -> None:
        if threading.get_ident() == self._thread:
            self._running.append(module)

    def _leave(self, module: nn.Module, operands: Any, result: Any) -> None:
        if threading.get_ident() != self._thread:
            return
        if self.is_whole(module) and not any(map(self.is_whole, self._running[:-1])):
            nodes = {id(tensor): self._node_of(tensor) for tensor in operands}
            self._note_call(
                type(module).__name__,
                lambda: self.translate_whole(module, *operands),
                nodes,
                result,
            )
        self._running.pop()
