import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import q7
from support import Model


def trained_norm(channels, axes=2):
    norm = (nn.BatchNorm2d if axes == 2 else nn.BatchNorm1d)(channels)
    for tensor, lowest in (
        (norm.weight, 0.5),
        (norm.running_var, 0.5),
        (norm.bias, -0.5),
        (norm.running_mean, -0.5),
    ):
        nn.init.uniform_(tensor, lowest, lowest + 1)
    return norm


def check(model, *shape, most_error=0.06, **options):
    """On inputs that calibration has not seen, and on the chip model."""
    before = copy.deepcopy(model.state_dict())
    network = q7.calibrate(model, 3 * torch.randn(64, *shape), **options)
    assert model.training
    assert all(torch.equal(value, before[key]) for key, value in model.state_dict().items())
    inputs = 3 * torch.randn(8, *shape)
    expected, actual = model.eval()(inputs), network.run(inputs, engine="chip")
    if isinstance(expected, torch.Tensor):
        expected, actual = [expected], [actual]
    for real, integers, scale in zip(expected, actual, network.output_scales):
        difference = integers.flatten() * scale - real.detach().numpy().flatten()
        assert np.linalg.norm(difference) < most_error * float(real.detach().norm())
    return network


@pytest.mark.parametrize("device", ["max78000", "max78002"])
def test_a_resnet_with_strides(device):
    def forward(m, x):
        x = F.relu(m.norm(m.stem(x)), inplace=True)
        out = m.body(x)
        out += m.shortcut(x)
        return m.scores(out.relu_().mean((2, 3)))

    model = Model(
        forward,
        stem=nn.Conv2d(3, 8, 3, padding="same", bias=False),
        norm=trained_norm(8),
        body=nn.Sequential(
            nn.Conv2d(8, 12, 3, 2, 1), trained_norm(12), nn.ReLU(), nn.Conv2d(12, 12, 3, 1, 1)
        ),
        shortcut=nn.Sequential(nn.Conv2d(8, 12, 1, 2), trained_norm(12)),
        scores=nn.Linear(12, 5),
    )
    network = check(model, 3, 9, 9, device=device)
    assert network.layers[-1].output_bits == 32
    assert list(network.layer_errors) == [layer.name for layer in network.layers]


def test_joins_upsampling_and_a_batch_norm_that_cannot_be_folded():
    def forward(m, x):
        near = F.relu(F.max_pool2d(m.first(x), 2))
        both = torch.cat([near, m.up(m.far(F.adaptive_avg_pool2d(near, 2)))], 1)
        return m.last(F.relu(m.norm(both))), near

    up = nn.Sequential(nn.ConvTranspose2d(8, 4, 3, 2, 1, 1), trained_norm(4))
    layers = {
        "first": nn.Conv2d(2, 8, 3, padding=1),
        "far": nn.Conv2d(8, 8, 3, padding=1, groups=8),
    }
    model = Model(forward, **layers, up=up, norm=trained_norm(12), last=nn.Conv2d(12, 3, 1))
    assert [
        layer.output_bits for layer in check(model, 2, 8, 8, device="max78002", wide=False).layers
    ] == [8] * 6


def test_conv1d_shared_weights_and_narrow_widths(tmp_path):
    def forward(m, x):
        return m.head(m.step(m.step(m.first(x).relu()).relu()).flatten(1))

    head = nn.Sequential(
        nn.Linear(48, 16), trained_norm(16, 1), nn.ReLU(), nn.Dropout(), nn.Linear(16, 4)
    )
    model = Model(
        forward, first=nn.Conv1d(3, 8, 5, stride=2), step=nn.Conv1d(8, 8, 3, padding=1), head=head
    )
    network = check(model, 3, 16, most_error=0.2, bits=4, overrides={"head.4": 8})
    widths = {
        key: int(value[0])
        for key, value in network.state_dict().items()
        if key.endswith("weight_bits")
    }
    assert list(widths.values()) == [4, 4, 4, 8]

    network.save(tmp_path / "n.yaml", tmp_path / "w.pth.tar")
    saved, inputs = (
        q7.Network(tmp_path / "n.yaml", tmp_path / "w.pth.tar", (3, 16)),
        np.random.default_rng(0).normal(size=(4, 3, 16)),
    )
    steps = np.clip(np.floor(inputs / saved.input_scale + 0.5), -128, 127).astype(np.int8)
    assert np.array_equal(saved.run(inputs), network.run(steps))


@pytest.mark.parametrize(
    ("layer", "text"),
    [
        (nn.Sigmoid(), "in `1`: the accelerator cannot run `sigmoid`"),
        (nn.LogSoftmax(1), "return the scores"),
        (nn.Conv2d(4, 4, 5), "in `1`: .*5x5"),
        (nn.Conv2d(4, 4, 3, groups=4), "max78002"),
        (nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect"), "own `padding`"),
        (nn.BatchNorm2d(4, track_running_stats=False), "running statistics"),
        (nn.Linear(6, 2), "last of several axes"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_refusals(layer, text):
    with pytest.raises(q7.Error, match=text):
        q7.calibrate(nn.Sequential(nn.Conv2d(1, 4, 3), layer), torch.randn(4, 1, 8, 8))


def test_a_model_that_depends_on_its_data_is_noticed():
    model = Model(
        lambda m, x: m.conv(x) if x.max() < 10 else m.conv(x).relu(), conv=nn.Conv2d(1, 4, 3)
    )
    data = torch.randn(8, 1, 6, 6)
    data[7, 0, 0, 0] = 20
    with pytest.raises(q7.CheckFailed, match="does not compute what the model does"):
        q7.calibrate(model, data)


@pytest.mark.parametrize("shape", [(1, 28, 28), (1, 8, 4), (1, 64)])
def test_global_pooling_of_any_size(shape):
    conv, pool = (
        (nn.Conv2d, nn.AdaptiveAvgPool2d) if len(shape) == 3 else (nn.Conv1d, nn.AdaptiveAvgPool1d)
    )
    model = nn.Sequential(conv(1, 8, 3, padding=1), nn.ReLU(), pool(1))
    assert check(model, *shape, avg_pool_rounding=True).avg_pool_rounding


def test_a_pool_that_cannot_be_split_is_blamed_itself():
    model = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(1, 4, 1))
    with pytest.raises(q7.Error, match="in `0`: .*window spans 17"):
        q7.calibrate(model, torch.randn(4, 1, 17, 17))


def test_a_shared_last_layer_stays_narrow():
    check(Model(lambda m, x: m.step(m.step(x).relu()), step=nn.Conv2d(4, 4, 3)), 4, 8, 8)


def test_a_data_loader_and_a_model_that_flattens_its_input():
    model, data = nn.Sequential(nn.Flatten(), nn.Linear(784, 10)), torch.randn(16, 1, 28, 28)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(data, torch.zeros(16)))
    network = copy.deepcopy(q7.calibrate(model, loader))
    assert np.array_equal(network.run(data), q7.calibrate(model, data.numpy()).run(data))
