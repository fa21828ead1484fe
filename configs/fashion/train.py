"""Trains network.yaml in floats, and writes the checkpoint and the samples that lie beside it.

usage: train.py FASHION_MNIST_FOLDER    (needs PyTorch, NumPy and Pillow)
"""

import gzip
import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

HERE = Path(__file__).parent
EPOCHS = 8
BATCH = 128
TEST_SAMPLES = 100


class Block(nn.Module):
    """The float stage of a fused layer: pool, convolve, batch norm / 4, ReLU, clip."""

    def __init__(self, inputs: int, outputs: int, pool: int = 1) -> None:
        super().__init__()
        self.pool = nn.MaxPool2d(pool, stride=min(pool, 2))
        self.op = nn.Conv2d(inputs, outputs, 3, padding=1)
        self.bn = nn.BatchNorm2d(outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.bn(self.op(self.pool(x))) / 4).clamp(0, 127 / 128)


def read_idx(path: Path) -> torch.Tensor:
    data = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(data, ">u4", count=data[3], offset=4)
    return torch.tensor(np.frombuffer(data, np.uint8, offset=4 + shape.nbytes).reshape(shape))


def write_idx(path: Path, values: torch.Tensor) -> None:
    header = bytes([0, 0, 8, values.dim()]) + np.array(values.shape, ">u4").tobytes()
    path.write_bytes(gzip.compress(header + values.numpy().tobytes(), mtime=0))


def normalize(pixels: torch.Tensor) -> torch.Tensor:
    return ((pixels[:, None] / 255 - 0.5) * 256).round().clamp(-128, 127) / 128


def train(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.Adam(model.parameters())
    steps = EPOCHS * -(-len(images) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            loss = nn.functional.cross_entropy(model(normalize(images[batch])), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()


def main(folder: Path) -> None:
    torch.manual_seed(0)
    layers = OrderedDict(
        conv1=Block(1, 16),
        conv2=Block(16, 24, pool=2),
        conv3=Block(24, 32, pool=2),
        conv4=Block(32, 32, pool=3),
        flatten=nn.Flatten(),
        scores=nn.Linear(32 * 3 * 3, 10),
    )
    model = nn.Sequential(layers)
    train(
        model,
        read_idx(folder / "train-images-idx3-ubyte.gz"),
        read_idx(folder / "train-labels-idx1-ubyte.gz"),
    )
    checkpoint = {"arch": "fashion", "epoch": EPOCHS - 1, "state_dict": model.state_dict()}
    torch.save(checkpoint, HERE / "float.pth.tar")

    images = read_idx(folder / "t10k-images-idx3-ubyte.gz")
    labels = read_idx(folder / "t10k-labels-idx1-ubyte.gz")
    with torch.no_grad():
        hits = model.eval()(normalize(images)).argmax(1) == labels
    print(f"float top-1 on the test set: {100 * hits.float().mean():.2f} %")
    write_idx(HERE / "images.idx.gz", images[:TEST_SAMPLES])
    write_idx(HERE / "labels.idx.gz", labels[:TEST_SAMPLES])
    Image.fromarray(images[0].numpy()).save(HERE / "ankle-boot.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
