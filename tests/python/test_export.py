import pickle
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import q7
import q7.nn as qnn
from q7.nn import blocks
from support import Model, random_inputs


def conv(inputs, outputs, size=3, kind="FusedConv2dReLU", **options):
    return getattr(qnn, kind)(inputs, outputs, size, padding=size // 2, **options)


def quantized(model, bits=8):
    """Default weights are so small that deep outputs would show only the biases."""
    qnn.fuse_bn_layers(model)
    for module in model.modules():
        if isinstance(module, (nn.Conv1d, nn.Conv2d, nn.ConvTranspose2d, nn.Linear)):
            nn.init.kaiming_normal_(module.weight)
    qnn.initiate_qat(model, {"weight_bits": bits})
    return model


def check(model, *shape, bits=8):
    """Exports on one example, and compares with the chip model on others."""
    network = q7.export(quantized(model, bits), torch.randn(1, *shape))
    inputs = random_inputs(3, *shape)
    expected = model.eval()(torch.from_numpy(inputs) / 128)
    actual = network.run(inputs, engine="chip")
    if isinstance(expected, torch.Tensor):
        expected, actual = [expected], [actual]
    assert len(expected) == len(actual)
    for real, integers in zip(expected, actual):
        scale = 2 ** (bits + 6) if integers.dtype == np.int32 else 128
        assert np.array_equal(real.detach().flatten() * scale, integers.flatten())
    assert any(len(np.unique(integers)) > 2 for integers in actual)
    return network


def operations(network):
    return [layer.operation for layer in network.layers]


@pytest.fixture(params=[85, 87])
def either_device(request):
    qnn.set_device(request.param, False, request.param == 87, verbose=False)


def test_residual(either_device):
    def forward(m, x):
        x = m.stem(x)
        x = m.down(m.add(x, m.body(x)))
        return m.scores(m.drop(m.pool(x).view(len(x), -1)))

    model = Model(
        forward,
        stem=conv(3, 8),
        body=conv(8, 8, kind="FusedConv2dBN"),
        add=qnn.Add(),
        down=conv(8, 12, kind="FusedMaxPoolConv2dReLU", bias=False),
        pool=qnn.AvgPool2d(2),
        drop=nn.Dropout(),
        scores=qnn.Linear(48, 5, bias=True, wide=True),
    )
    network = check(model, 3, 8, 8, bits=4)
    assert [layer.name for layer in network.layers] == [
        "stem",
        "body",
        "down",
        "pool_pool",
        "scores",
    ]


def test_fire(either_device):
    model = nn.Sequential(
        conv(3, 8), blocks.Fire(8, 4, 8, 12), nn.MaxPool2d(2), blocks.Fire(20, 4, 4, 4)
    )
    assert "max pool" in operations(check(model, 3, 8, 8))[4]
    assert model.training is False


def test_a_join_as_an_operand(either_device):
    layers = {"stem": conv(3, 16), "fire": blocks.Fire(16, 4, 8, 8), "add": qnn.Add()}
    check(Model(lambda m, x: m.add(m.fire(x := m.stem(x)), x), **layers), 3, 6, 6)


def test_pools_with_settings_that_differ_between_the_axes():
    qnn.set_device(87, verbose=False)
    check(nn.Sequential(conv(3, 4), qnn.MaxPool2d((2, 1), 1, 2), nn.MaxPool2d((6, 4))), 3, 8, 4)


def test_the_model_loads_its_exported_checkpoint():
    qnn.set_device(85, round_avg=True, verbose=False)

    def build():
        return nn.Sequential(
            nn.Sequential(conv(2, 4, kind="FusedConv2dBN")), qnn.AvgPool2d(2), nn.ReLU()
        )

    model, fresh, inputs = build(), build(), random_inputs(2, 2, 6, 6)
    network = check(model, 2, 6, 6, bits=4)
    qnn.load_checkpoint(fresh, network.state_dict())
    assert np.array_equal(fresh(torch.from_numpy(inputs) / 128) * 128, network.run(inputs))
    copied = pickle.loads(pickle.dumps(network))
    assert copied.avg_pool_rounding
    assert np.array_equal(copied.run(inputs), network.run(inputs))


def test_u_net(either_device):
    def forward(m, x):
        near = m.near(x)
        return m.last(torch.cat([m.up(m.far(near)), near], dim=1))

    layers = {"near": conv(3, 8), "far": conv(8, 16, kind="FusedMaxPoolConv2dBNReLU")}
    layers |= {
        "up": conv(16, 8, kind="ConvTranspose2d", stride=2),
        "last": conv(16, 4, 1, "Conv2d", wide=True),
    }
    assert len(check(Model(forward, **layers), 3, 12, 12).layers) == 4


def test_conv1d_and_reshaping(either_device):
    def forward(m, x):
        x = m.first(x)
        x = m.pool(m.third(m.sub(x, m.second(x))))
        return m.scores(m.image(x.reshape(-1, 8, 3, 4)).flatten(1))

    model = Model(
        forward,
        first=conv(5, 8, 5, "FusedConv1dAbs"),
        second=conv(8, 8, 3, "Conv1d"),
        sub=qnn.Sub(),
        third=qnn.FusedAvgPoolConv1dReLU(8, 8, 3, dilation=6),
        pool=qnn.MaxPool1d(3, 2),
        image=conv(8, 4),
        scores=qnn.FusedLinearReLU(48, 9),
    )
    check(model, 5, 74)


def test_mobilenet_blocks():
    qnn.set_device(87, verbose=False)
    model = nn.Sequential(
        conv(3, 16),
        blocks.ResidualBottleneck(16, 16, 2, bias=True, depthwise_bias=True),
        blocks.ResidualBottleneck(16, 24, 1, stride=2, bias=True),
        blocks.ConvResidualBottleneck(24, 24, 1.5, bias=True),
        blocks.MBConvBlock(24, 24, bias=True, expand_ratio=4),
        blocks.MBConvBlock(24, 8, bias=True, expand_ratio=2, fused=True),
    )
    assert {"1.conv2.bn.weight", "2.conv3.op.bias", "4.depthwise_conv.op.weight"} < set(
        model.state_dict()
    )
    check(model, 3, 8, 8)


def test_shared_weights_and_several_outputs(either_device, tmp_path):
    def forward(m, x):
        early = m.step(m.stem(x))
        late = m.step(early)
        return m.head(late), m.head(early), early

    network = check(
        Model(forward, stem=conv(2, 8), step=conv(8, 8), head=conv(8, 3, 1, "Conv2d", wide=True)),
        2,
        6,
        6,
    )
    assert network.output_layers == [3, 4, 1]
    assert sum(key.endswith("op.weight") for key in network.state_dict()) == 3
    network.save(tmp_path / "n.yaml", tmp_path / "w.npz")
    saved = q7.Network(tmp_path / "n.yaml", tmp_path / "w.npz", (2, 6, 6), device=network.device)
    inputs = random_inputs(2, 6, 6)
    assert np.array_equal(saved.run(inputs)[1], network.run(inputs)[0])


def test_a_perceptron_takes_its_input_flat():
    model = nn.Sequential(
        nn.Flatten(), qnn.Linear(784, 16), nn.ReLU(inplace=True), qnn.Linear(16, 10, wide=True)
    )
    network = check(model, 1, 28, 28)
    assert (network.input_shape, len(network.layers)) == ((784, 1, 1), 2)


def test_many_channels_are_pooled_by_a_convolution_where_the_device_needs_one():
    model = nn.Sequential(conv(2, 72), qnn.MaxPool2d(2), nn.Flatten(), qnn.Linear(288, 4))
    assert operations(check(model, 2, 4, 4))[1] == "max pool 2x2 with stride 2, conv2d 1x1"


def random_step(choose, channels, side):
    """A layer, or a function of one or two tensors of that shape."""
    steps = [
        conv(
            channels,
            channels,
            choose.choice([1, 3]),
            choose.choice(["Conv2d", "FusedConv2dReLU"]),
            bias=choose.random() < 0.5,
        ),
        choose.choice([qnn.Add, qnn.Sub, qnn.BitwiseXor])(),
        torch.relu,
        lambda x: x.flatten(2).view(x.shape),
        Model(lambda m, x: m.mix(torch.cat(x, 1)), mix=conv(2 * channels, channels, 1, "Conv2d")),
        Model(
            lambda m, x: m.half_(F.max_pool2d(torch.cat(x, 2), (side + 1, 1), 1)),
            half_=nn.Identity(),
        ),
        nn.Sequential(
            choose.choice([qnn.AvgPool2d, nn.MaxPool2d])(2),
            conv(channels, channels, kind="ConvTranspose2d", stride=2),
        ),
    ]
    return choose.choice(steps)


@pytest.mark.parametrize("seed", range(20))
def test_random_graphs(either_device, seed):
    choose = random.Random(seed)
    steps = [random_step(choose, 8, 4) for _ in range(8)]
    others = [choose.randint(0, index + 1) for index in range(len(steps))]

    def forward(m, x):
        values = [x, m.stem(x)]
        for step, other in zip(steps, others):
            both = values[-1], values[other]
            if isinstance(step, Model):
                values.append(step(both))
            else:
                values.append(step(*both) if isinstance(step, qnn.Add.__base__) else step(both[0]))
        return values[-1], values[1]

    modules = nn.ModuleList(step for step in steps if isinstance(step, nn.Module))
    check(Model(forward, stem=conv(8, 8, kind="Conv2d"), steps=modules), 8, 4, 4)


def changed_through_a_view(m, x):
    y = m.layer(x)
    y.flatten(1).relu_()
    return m.layer(y)


@pytest.mark.parametrize(
    ("forward", "cause", "way_out"),
    [
        (lambda m, x: m.layer(x) + x, "`add`", "q7.nn.Add"),
        (lambda m, x: torch.sigmoid(m.layer(x)), "`sigmoid`", "ReLU"),
        (lambda m, x: F.avg_pool2d(m.layer(x), 2), "`avg_pool2d`", "q7.nn.AvgPool2d"),
        (lambda m, x: m.plain(m.layer(x)), "in `plain`", "q7.calibrate"),
        (lambda m, x: m.layer(m.layer(x)[:, [1, 0, 2, 3]]), "`getitem`", "CPU"),
        (lambda m, x: m.layer(m.layer(x).mT), "`mT`", "CPU"),
        (lambda m, x: m.layer(x=x), "by keyword", "by position"),
        (lambda m, x: F.max_pool2d(m.layer(x).flatten(2), 2), "batch axis", "number of axes"),
        (lambda m, x: F.dropout(m.layer(x)), "dropout is on", "self.training"),
        (lambda m, x: F.max_pool2d(m.layer(x), 3, padding=1), "padding", "drop"),
        (lambda m, x: m.layer(m.wide(x)), "wide output", "drop `wide`"),
        (
            lambda m, x: m.small(m.layer(x).view(-1, 2, 40, 20)),
            "between channels",
            "keep the number",
        ),
        (lambda m, x: m.scores(m.layer(x).flatten(1)), "at most 256", "pool"),
        (
            lambda m, x: torch.cat([m.layer(x), torch.ones_like(x.detach())], 1),
            "`ones_like`",
            "CPU",
        ),
    ],
)
def test_a_refusal_names_the_line_and_the_way_out(forward, cause, way_out):
    layers = {
        "layer": conv(4, 4),
        "wide": conv(4, 4, kind="Conv2d", wide=True),
        "small": conv(2, 2),
    }
    model = Model(forward, **layers, scores=qnn.Linear(1600, 2), plain=nn.Conv2d(4, 4, 1))
    with pytest.raises(q7.Error) as caught:
        q7.export(quantized(model), torch.zeros(2, 4, 20, 20))
    (fault,) = caught.value.diagnostics
    assert (fault.file, fault.line) == (__file__, forward.__code__.co_firstlineno)
    assert cause in fault.message
    assert way_out in fault.help
    assert "lambda m, x" in str(fault)
    assert model.training


def test_nothing_that_differs_is_exported():
    example = torch.randn(1, 4, 6, 6)
    with pytest.raises(q7.Error, match="float stage"):
        q7.export(conv(4, 4), example)
    model = quantized(Model(changed_through_a_view, layer=conv(4, 4, kind="Conv2d")))
    with pytest.raises(q7.Error, match="changed in place"):
        q7.export(model, example)

    class Louder(qnn.Conv2d):
        def forward(self, x):
            return 2 * super().forward(x)

    with pytest.raises(q7.CheckFailed, match="in `1`: the model and the simulator"):
        q7.export(quantized(nn.Sequential(conv(4, 4), Louder(4, 4, 1))), example)
