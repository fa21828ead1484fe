"""Single layers against the vendor's converter and integer golden model."""

import json

import numpy as np
import pytest
import torch

import q7.nn as qnn
from support import case_folders

CONVOLUTIONS = {"conv1d": qnn.Conv1d, "conv2d": qnn.Conv2d, "convtranspose2d": qnn.ConvTranspose2d}
ELEMENTWISE = {"add": qnn.Add, "sub": qnn.Sub, "or": qnn.BitwiseOr, "xor": qnn.BitwiseXor}


def build(settings):
    options = dict(settings)
    op = options.pop("op")
    qnn.set_device(options.pop("device"), False, options.pop("avg_pool_rounding", False), False)
    for name in ("weight_bits", "bias_bits", "shift_quantile"):
        options.pop(name, None)
    if op in ELEMENTWISE:
        return ELEMENTWISE[op]()
    if op == "linear":
        sizes = options["in_channels"], options["out_channels"]
        return qnn.Linear(*sizes, **{key: options[key] for key in ("bias", "activation", "wide")})
    if op in CONVOLUTIONS:
        return CONVOLUTIONS[op](**options, stride=2 if op == "convtranspose2d" else 1)
    dilation = [options["pool_dilation"]] if options["pooling"] == "Max" else []
    pool = getattr(qnn, f"{options['pooling']}Pool{op[-2:]}")
    return pool(options["pool_size"], options["pool_stride"], *dilation)


def load_parameters(layer, arrays):
    suffix = "_unfolded" if "weight_unfolded" in arrays else ""
    state = {f"op.{name}": arrays.get(name + suffix) for name in ("weight", "bias")}
    state |= {key.replace("_", ".", 1): arrays[key] for key in arrays if key.startswith("bn_")}
    layer.load_state_dict({key: value for key, value in state.items() if value is not None}, False)
    qnn.fuse_bn_layers(layer)


def assert_close(gradient, expected):
    assert (gradient - expected).abs().max() <= 1e-6 * expected.abs().max()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("folder", case_folders("fake-quant"), ids=lambda folder: folder.name)
def test_forward_and_backward(folder, dtype):
    case = json.loads((folder / "case.json").read_text())
    stored = dict(np.load(folder / "tensors.npz"))
    if "common" in case:
        stored |= np.load(folder.parent / case["common"])
    arrays = {key: torch.from_numpy(value) for key, value in stored.items()}
    layer = build(case["layer"])
    parameters = [name for name in ("weight", "bias") if name in arrays]
    if parameters:
        load_parameters(layer, arrays)
    qnn.initiate_qat(layer, {"weight_bits": 8, **case["layer"]})
    for name in parameters:
        assert torch.equal(getattr(layer.op, name), arrays[name])
        assert torch.equal(getattr(layer._quantized(), name), arrays[f"{name}_int"].float())
        assert layer._quantized().output_shift == case["output_shift"]

    x = arrays["input"].to(dtype).requires_grad_()
    output = layer(*x) if case["layer"]["op"] in ELEMENTWISE else layer(x)
    # In float32, a wide sum beyond 2^24 is the nearest value.
    assert torch.equal(output * case["output_scale"], arrays["output_int"].to(dtype))
    assert output.requires_grad == ("grad_input" in arrays)
    if output.requires_grad:
        output.backward(arrays["grad_output"].to(dtype))
        assert_close(x.grad, arrays["grad_input"])
    for name in parameters:
        assert_close(getattr(layer.op, name).grad, arrays[f"grad_{name}"])
