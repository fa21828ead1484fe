import copy
import importlib
import io
import types

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import prune

import q7
import q7.nn as qnn
from support import CORPUS, random_inputs

QUANTIZED = {"weight_bits": 8, "bias_bits": 8, "quantize_activation": True}
SETTINGS = [
    "output_shift",
    "weight_bits",
    "bias_bits",
    "quantize_activation",
    "adjust_output_shift",
    "shift_quantile",
]


def on_grid(*shape):
    return torch.from_numpy(random_inputs(*shape)) / 128


@pytest.fixture
def models():
    qnn.register_as_ai8x()
    assert importlib.import_module("ai8x_blocks") is qnn.blocks
    return importlib.import_module("vendor_style_models")


@pytest.mark.skipif(not (CORPUS / "models").exists(), reason="needs the vendor's checkpoints")
@pytest.mark.parametrize(
    ("name", "kind"), [("mnist", "Digits"), ("kws20-v3", "Keywords"), ("cifar10-nas", "Pictures")]
)
def test_the_vendors_checkpoints_give_the_recorded_outputs(models, name, kind):
    folder = CORPUS / "models" / name
    qnn.set_device(85, True, False)
    model = getattr(models, kind)(**QUANTIZED)
    qnn.load_checkpoint(model, folder / "checkpoint.pth.tar")
    outputs = []
    for layer in model.children():
        layer.register_forward_hook(lambda _layer, _input, output: outputs.append(output))
    sample = torch.from_numpy(np.load(folder / "input.npy")).float()
    model(sample.squeeze(-1)[None])
    expected = np.load(folder / "expected.npz")
    assert f"layer_{len(outputs) - 1}" in expected
    for number, output in enumerate(outputs):
        if f"layer_{number}" in expected:
            assert np.array_equal(output.flatten(), expected[f"layer_{number}"].flatten())


def test_an_exported_checkpoint_loads_in_simulation_mode(models, tmp_path):
    model, inputs = models.Pictures(), on_grid(2, 3, 32, 32)
    model(inputs)
    qnn.fuse_bn_layers(model)
    qnn.initiate_qat(model, {"weight_bits": 4})
    network = q7.export(model, inputs)
    network.save(tmp_path / "n.yaml", tmp_path / "w.pth.tar")
    qnn.set_device(85, True, False)
    simulating = models.Pictures(**QUANTIZED)
    with pytest.raises(q7.Error, match="batch norm"):
        simulating(inputs * 128)
    qnn.load_checkpoint(simulating, tmp_path / "w.pth.tar")
    assert torch.equal(simulating(inputs * 128), model(inputs) * 1024)
    assert np.array_equal(
        q7.export(simulating, inputs * 128).run(inputs * 128), network.run(inputs * 128)
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_quantizer_is_that_of_the_library(seed):
    random = np.random.default_rng(seed)
    for _ in range(50):
        bits, quantile = (
            int(random.choice([1, 2, 4, 8])),
            random.choice([1, 0.985, random.random()]),
        )
        layer = qnn.Conv1d(int(random.integers(1, 9)), 3, 3, bias=bool(random.integers(2)))
        qnn.initiate_qat(layer, {"weight_bits": bits, "shift_quantile": quantile})
        scale = 2.0 ** random.integers(-28, 18)
        for parameter in layer.op.parameters():
            # Ties and powers of two, a few float32 steps to either side.
            values = random.integers(-256, 257, parameter.shape) / 256 * scale
            values *= 1 + random.integers(-3, 4, parameter.shape) * 2.0**-23
            parameter.data = torch.from_numpy(values).float()
        layer.op.weight.data[0, 0, 0] = min(scale, 1) / 3  # Marks it as a float checkpoint.
        description = {"layers": [{"op": "conv1d", "kernel_size": 3, "quantization": bits}]}
        state = {f"c.{key}": value for key, value in layer.state_dict().items()}
        converted = q7.Network(description, state, (layer.op.in_channels, 8)).state_dict()
        ours = layer._quantized()
        assert converted["c.output_shift"] == ours.output_shift
        assert np.array_equal(converted["c.op.weight"], ours.weight.detach())
        if ours.bias is not None:
            assert np.array_equal(converted["c.op.bias"], ours.bias.detach() * 2 ** (bits - 1))


@pytest.mark.parametrize("shift", range(-15, 16, 3))
def test_sums_beyond_float32_round_as_the_simulator_does(shift):
    qnn.set_device(85, True, False)
    layer = qnn.Conv2d(256, 8, 3, **QUANTIZED)
    layer.op.weight.data = torch.randint(90, 128, (8, 256, 3, 3)) * torch.tensor(
        [1.0, -1.0] * 4
    ).view(8, 1, 1, 1)
    layer.op.bias.data = torch.arange(8) * 128.0
    layer.output_shift.fill_(shift)
    inputs = torch.randint(-20, 128, (1, 256, 12, 12)).float()
    description = {"layers": [{"op": "conv2d", "pad": 0}]}
    network = q7.Network(description, nn.Sequential(layer).state_dict(), (256, 12, 12))
    assert np.array_equal(layer(inputs), network.run(inputs))


def test_autocast_changes_nothing():
    layer, inputs = qnn.FusedAvgPoolConv2dReLU(16, 8, 3, **QUANTIZED), on_grid(2, 16, 8, 8)
    with torch.autocast("cpu", torch.bfloat16):
        output = layer(inputs.bfloat16())
    assert torch.equal(output, layer(inputs))


def test_the_float_stage_has_batch_norm_and_folding_keeps_its_result():
    layer, inputs = qnn.FusedMaxPoolConv2dBNAbs(3, 5, 3, padding=1), 8 * torch.randn(4, 3, 8, 8)
    layer(inputs)
    expected = (layer.eval().bn(layer.op(nn.functional.max_pool2d(inputs, 2))) / 4).abs()
    assert expected.max() > 1
    assert torch.equal(layer(inputs), expected.clamp(max=127 / 128))
    qnn.fuse_bn_layers(nn.Sequential(layer))
    assert list(layer.state_dict()) == [*SETTINGS, "op.weight", "op.bias"]
    assert torch.allclose(layer(inputs), expected.clamp(max=127 / 128), atol=1e-5)


def test_starting_qat_keeps_the_optimizers_state():
    model = nn.Sequential(qnn.FusedConv2dBNReLU(1, 4, 3), qnn.MaxPool2d(2))
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.25)
    model(on_grid(2, 1, 6, 6)).sum().backward()
    optimizer.step()
    with pytest.raises(q7.Error, match="`0` still has its batch norm"):
        qnn.initiate_qat(model, {"weight_bits": 8})
    qnn.fuse_bn_layers(model)
    with pytest.raises(q7.Error, match="`conv1`, which is no layer"):
        qnn.initiate_qat(model, {"weight_bits": 8, "overrides": {"conv1": {"weight_bits": 2}}})
    qnn.initiate_qat(model, {"weight_bits": 8, "overrides": {"0": {"weight_bits": 2}}})
    assert [int(layer.weight_bits) for layer in model] == [2, 8]
    updated = qnn.update_optimizer(model, optimizer)
    assert (type(updated), updated.param_groups[0]["lr"]) == (torch.optim.AdamW, 0.25)
    assert len(updated.param_groups[0]["params"]) == len(list(model.parameters()))
    assert updated.state[model[0].op.weight]["step"] == 1


def test_old_checkpoints_load_and_wrong_ones_do_not():
    trained = nn.Sequential(qnn.Conv2d(1, 2, 3, **QUANTIZED), qnn.AvgPool2d(2, **QUANTIZED))
    state = {
        f"module.{key}": value.float()
        for key, value in trained.state_dict().items()
        if "quantile" not in key
    }
    model, inputs = nn.Sequential(qnn.FusedConv2dBN(1, 2, 3), qnn.AvgPool2d(2)), on_grid(1, 1, 8, 8)
    qnn.load_checkpoint(model, {"state_dict": {**state, "other.op.weight": torch.zeros(1)}})
    assert torch.equal(model(inputs), trained(inputs))
    with pytest.raises(q7.Error, match="does not suit"):
        qnn.load_checkpoint(nn.Sequential(qnn.Conv2d(1, 3, 3)), state)


def test_a_folded_model_refuses_a_checkpoint_with_batch_norm():
    model = nn.Sequential(qnn.FusedConv2dBN(1, 2, 3))
    state = copy.deepcopy(model.state_dict())
    qnn.fuse_bn_layers(model)
    with pytest.raises(q7.Error, match="0.bn.running_mean"):
        qnn.load_checkpoint(model, state)


def test_pruning_goes_on_during_qat():
    layer, inputs = qnn.Conv2d(2, 2, 3, **QUANTIZED), on_grid(1, 2, 4, 4)
    prune.l1_unstructured(layer.op, "weight", 0.5)
    before = layer(inputs)
    before.sum().backward()
    assert not (layer.op.weight_orig.grad * (1 - layer.op.weight_mask)).any()
    layer.op.weight_orig.data.neg_()
    assert not torch.equal(layer(inputs), before)


def test_presets_are_ordinary_classes():
    qnn.set_device(87, verbose=False)
    layer = qnn.FusedAvgPoolDepthwiseConvTranspose2dBNReLU(4, 4, 3, stride=2, batchnorm="NoAffine")
    assert (layer.pooling, layer.op.groups, layer.bn.affine, layer.activation) == (
        "Avg",
        4,
        False,
        "ReLU",
    )
    assert (
        qnn.DepthwiseConv2d(in_channels=4, out_channels=4, kernel_size=3).op.groups,
        qnn.dev.WEIGHT_DEPTH,
    ) == (4, 5120)
    file = io.BytesIO()
    torch.save(layer, file)
    file.seek(0)
    assert type(torch.load(file, weights_only=False)) is type(copy.deepcopy(layer)) is type(layer)
    with pytest.warns(q7.NetworkWarning, match="use FusedMaxPoolConv1dBN$"):
        qnn.FusedMaxPoolConv1dBNAbs(1, 1, 3)


@pytest.mark.parametrize(
    ("build", "text"),
    [
        (lambda: qnn.Conv2d(1, 1, 3, stride=2), "pool in the next layer"),
        (lambda: qnn.Conv2d(1, 1, 5), "1 or 3"),
        (lambda: qnn.Conv1d(1, 1, 5, dilation=3), "more than 9"),
        (lambda: qnn.DepthwiseConv2d(4, 4, 3), "MAX78000 has no depthwise"),
        (lambda: qnn.FusedConv2dBN(1, 1, 3, bias=False), "bias=True"),
        (lambda: qnn.FusedLinearReLU(1, 1, wide=True), "no activation"),
        (lambda: qnn.MaxPool2d(17), "1 to 16"),
        (lambda: qnn.set_device(84), "84"),
        (lambda: qnn.Linear(4, 2, **QUANTIZED)(torch.zeros(1, 5)), "takes 4"),
    ],
)
def test_what_no_device_computes_is_refused(build, text):
    with pytest.raises(q7.Error, match=text):
        build()


def test_transforms():
    image = torch.arange(3 * 4 * 6.0).reshape(3, 4, 6)
    folded = qnn.fold(2)(image)
    assert folded[(1 * 2 + 0) * 3 + 2, 1, 2] == image[2, 3, 4]
    assert torch.equal(qnn.unfold_batch(folded[None], 2)[0], image)
    assert qnn.bayer_filter()(image)[0, :2, :2].tolist() == [[24, 49], [6, 31]]
    integers = qnn.normalize(types.SimpleNamespace(act_mode_8bit=True))
    assert integers(torch.tensor([0, 0.5 + 1 / 512, 0.5 + 3 / 512, 1])).tolist() == [
        -128,
        0,
        2,
        127,
    ]
