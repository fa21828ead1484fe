"""The `Fused...` classes. Each part of a name presets one argument."""

from __future__ import annotations

import itertools
import warnings
from typing import Any

from q7._errors import NetworkWarning
from q7.nn._layers import Conv1d, Conv2d, ConvTranspose2d, Linear
from q7.nn._module import QuantizationAwareModule

_POOLING: dict[str, dict[str, Any]] = {
    "": {},
    "MaxPool": {"pooling": "Max"},
    "AvgPool": {"pooling": "Avg"},
}
_NORM: dict[str, dict[str, Any]] = {"": {}, "BN": {"batchnorm": "Affine"}}
_ACTIVATION: dict[str, dict[str, Any]] = {
    "": {},
    "ReLU": {"activation": "ReLU"},
    "Abs": {"activation": "Abs"},
}
_NO_ABS_IN_VENDORS = ("FusedMaxPoolConv1dBNAbs", "FusedAvgPoolConv1dBNAbs")


def _preset(name: str, base: Any, arguments: dict[str, Any]) -> type[QuantizationAwareModule]:
    def initialize(self: Any, *args: Any, **kwargs: Any) -> None:
        if name in _NO_ABS_IN_VENDORS:
            warnings.warn(
                f"{name} applies Abs, which the vendor's class of this name does not; "
                f"for weights trained with that, use {name.removesuffix('Abs')}",
                NetworkWarning,
                stacklevel=2,
            )
        if "Depthwise" in name:
            kwargs.setdefault("groups", args[0] if args else kwargs.get("in_channels"))
        base.__init__(self, *args, **{**arguments, **kwargs})

    presets = [f"{key}={value!r}" for key, value in arguments.items()]
    presets += ["groups=in_channels"] * ("Depthwise" in name)
    summary = f"`{base.__name__}` with {', '.join(presets)}."
    return type(name, (base,), {"__init__": initialize, "__doc__": summary, "__module__": "q7.nn"})


def _all_presets() -> dict[str, type[QuantizationAwareModule]]:
    convolutions = itertools.product(
        _POOLING, ("", "Depthwise"), (Conv1d, Conv2d, ConvTranspose2d), _NORM, _ACTIVATION
    )
    linears = itertools.product([""], [""], [Linear], [""], _ACTIVATION)
    classes = {}
    for pooling, depthwise, base, norm, activation in (*convolutions, *linears):
        arguments = {**_POOLING[pooling], **_NORM[norm], **_ACTIVATION[activation]}
        name = (
            f"{'Fused' if arguments else ''}{pooling}{depthwise}{base.__name__}{norm}{activation}"
        )
        if arguments or depthwise:
            classes[name] = _preset(name, base, arguments)
    return classes


PRESETS = _all_presets()
