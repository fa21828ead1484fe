"""Models as users' files have them: they know only the vendor's module names."""

import ai8x
from torch import nn


def pooled(kind, *args, **kwargs):
    return getattr(ai8x, f"Fused{kind}")(*args, pool_size=2, pool_stride=2, **kwargs)


class Chain(nn.Module):
    def forward(self, x):
        *convolutions, last = self.children()
        for layer in convolutions:
            x = layer(x)
        return last(x.view(x.size(0), -1))


class Digits(Chain):
    def __init__(self, bias=False, **kwargs):
        super().__init__()
        self.conv1 = ai8x.FusedConv2dReLU(1, 60, 3, padding=1, bias=bias, **kwargs)
        self.conv2 = pooled("MaxPoolConv2dReLU", 60, 60, 3, padding=2, bias=bias, **kwargs)
        self.conv3 = pooled("MaxPoolConv2dReLU", 60, 56, 3, padding=1, bias=bias, **kwargs)
        self.conv4 = pooled("AvgPoolConv2dReLU", 56, 12, 3, padding=1, bias=bias, **kwargs)
        self.fc = ai8x.Linear(192, 10, bias=True, wide=True, **kwargs)


class Keywords(Chain):
    def __init__(self, bias=False, **kwargs):
        super().__init__()
        kwargs["bias"] = bias
        self.voice_conv1 = ai8x.FusedConv1dReLU(128, 100, 1, stride=1, **kwargs)
        self.voice_conv2 = ai8x.FusedConv1dReLU(100, 96, 3, **kwargs)
        self.voice_conv3 = ai8x.FusedMaxPoolConv1dReLU(96, 64, 3, padding=1, **kwargs)
        self.voice_conv4 = ai8x.FusedConv1dReLU(64, 48, 3, **kwargs)
        self.kws_conv1 = ai8x.FusedMaxPoolConv1dReLU(48, 64, 3, padding=1, **kwargs)
        self.kws_conv2 = ai8x.FusedConv1dReLU(64, 96, 3, **kwargs)
        self.kws_conv3 = ai8x.FusedAvgPoolConv1dReLU(96, 100, 3, padding=1, **kwargs)
        self.kws_conv4 = ai8x.FusedMaxPoolConv1dReLU(100, 64, 6, padding=1, **kwargs)
        self.fc = ai8x.Linear(256, 21, wide=True, **kwargs)


class Pictures(Chain):
    def __init__(self, **kwargs):
        super().__init__()
        plain, pooling = ai8x.FusedConv2dBNReLU, ai8x.FusedMaxPoolConv2dBNReLU
        layers = {
            "1_1": (plain, 64, 3),
            "1_2": (plain, 32, 1),
            "1_3": (plain, 64, 3),
            "2_1": (pooling, 32, 3),
            "2_2": (plain, 64, 1),
            "3_1": (pooling, 128, 3),
            "3_2": (plain, 128, 1),
            "4_1": (pooling, 64, 3),
            "4_2": (plain, 128, 3),
            "5_1": (pooling, 128, 1),
        }
        inputs = 3
        for name, (kind, outputs, size) in layers.items():
            layer = kind(inputs, outputs, size, padding=size // 2, batchnorm="NoAffine", **kwargs)
            setattr(self, f"conv{name}", layer)
            inputs = outputs
        self.fc = ai8x.Linear(512, 10, bias=True, wide=True, **kwargs)
