"""Trains two ordinary PyTorch models on Fashion-MNIST, converts them, and compares the accuracy.

    python calibrate_fashion.py --output converted

Nothing in the models or their training knows of the accelerator.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn

import q7
from fashion_mnist import DEBIAN_FOLDER, read_set

BATCH_SIZE = 128


def conv_bn(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
    ]


class Block(nn.Module):
    """ResNet's basic block."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *conv_bn(inputs, outputs, 3, stride), nn.ReLU(), *conv_bn(outputs, outputs)
        )
        self.shortcut = nn.Sequential(*conv_bn(inputs, outputs, 1, stride) if stride > 1 else [])

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))


def plain() -> nn.Module:
    return nn.Sequential(
        *(*conv_bn(1, 16), nn.ReLU(), nn.MaxPool2d(2)),
        *(*conv_bn(16, 32), nn.ReLU(), nn.MaxPool2d(2)),
        *(*conv_bn(32, 32), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 3 * 3, 10)),
    )


def residual() -> nn.Module:
    return nn.Sequential(
        *(*conv_bn(1, 16), nn.ReLU(), nn.MaxPool2d(2)),
        *(Block(16, 16, 1), Block(16, 32, 2)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10)),
    )


def train(model: nn.Module, images: Tensor, labels: Tensor, epochs: int) -> None:
    optimizer = torch.optim.Adam(model.parameters())
    steps = epochs * -(-len(images) // BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
    for _ in range(epochs):
        for batch in torch.randperm(len(images)).split(BATCH_SIZE):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
            schedule.step()
    model.eval()


def top1(scores: Tensor, labels: Tensor) -> str:
    return f"{(scores.flatten(1).argmax(1) == labels).double().mean():.2%}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains, converts and generates firmware.")
    parser.add_argument("--data", type=Path, default=DEBIAN_FOLDER)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--output", type=Path, required=True, help="a folder for the projects")
    arguments = parser.parse_args()
    images, labels = read_set(arguments.data, "train")
    test_images, test_labels = read_set(arguments.data, "t10k")
    mean, deviation = images.mean(), images.std()
    images, test_images = (images - mean) / deviation, (test_images - mean) / deviation

    for build in (plain, residual):
        torch.manual_seed(0)
        model = build()
        train(model, images, labels, arguments.epochs)
        with torch.no_grad():
            scores = torch.cat([model(batch) for batch in test_images.split(BATCH_SIZE)])
        print(f"{build.__name__}, floats: {top1(scores, test_labels)}")
        for bits in (8, 4):
            network = q7.calibrate(model, images, bits=bits)
            scores = torch.from_numpy(network.run(test_images))
            print(f"{build.__name__}, {bits} bits: {top1(scores, test_labels)}")
            folder = arguments.output / f"{build.__name__}-{bits}"
            network.generate(folder, test_images[0], overwrite=True)


if __name__ == "__main__":
    main()
