"""Trains a residual classifier on Fashion-MNIST with QAT, exports it, and generates firmware.

python train_fashion.py --output fashion
torchrun --standalone --nproc_per_node 2 train_fashion.py --output fashion
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor, nn

import q7
import q7.nn as qnn
from fashion_mnist import DEBIAN_FOLDER, read_set

POLICY = {"weight_bits": 4, "overrides": {"stem": {"weight_bits": 8}, "scores": {"weight_bits": 8}}}
BATCH_SIZE = 64


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = qnn.FusedConv2dBNReLU(1, 16, 3, padding=1)
        self.down = qnn.FusedMaxPoolConv2dBNReLU(16, 24, 3, padding=1)
        self.body = qnn.FusedConv2dBNReLU(24, 24, 3, padding=1)
        self.add = qnn.Add()
        self.head = qnn.FusedMaxPoolConv2dBNReLU(24, 32, 3, padding=1)
        self.pool = qnn.MaxPool2d(3, 2)
        self.scores = qnn.Linear(32 * 3 * 3, 10, bias=True, wide=True)

    def forward(self, images: Tensor) -> Tensor:
        x = self.down(self.stem(images))
        x = self.head(self.add(x, self.body(x)))
        scores: Tensor = self.scores(self.pool(x).flatten(1))
        return scores


def train_stage(
    model: nn.Module, images: Tensor, labels: Tensor, epochs: range, rate: float
) -> None:
    """Folding removes parameters, so each stage wraps the model and makes its optimizer anew."""
    rank, ranks = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    device = next(model.parameters()).device
    wrapped = nn.parallel.DistributedDataParallel(model) if ranks > 1 else model
    share = len(images) // ranks
    optimizer = torch.optim.Adam(model.parameters(), rate)
    steps = len(epochs) * -(-share // BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for epoch in epochs:
        order = torch.randperm(len(images), generator=torch.Generator().manual_seed(epoch))
        for batch in order[rank::ranks][:share].split(BATCH_SIZE):
            scores = wrapped(images[batch].to(device))
            loss = nn.functional.cross_entropy(scores, labels[batch].to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        if rank == 0:
            print(f"epoch {epoch}: last loss {loss.item():.3f}")


def train(data: Path, epochs: int, device: torch.device) -> nn.Module:
    images, labels = read_set(data, "train")
    images = qnn.normalize()(images)
    qnn.set_device("max78000", verbose=False)
    model = Classifier().to(device)
    train_stage(model, images, labels, range(epochs // 2), rate=3e-3)
    qnn.fuse_bn_layers(model)
    qnn.initiate_qat(model, POLICY)
    train_stage(model, images, labels, range(epochs // 2, epochs), rate=1e-3)
    return model


def deliver(model: nn.Module, data: Path, output: Path) -> None:
    images, labels = read_set(data, "t10k")
    images = qnn.normalize()(images)
    network = q7.export(model.cpu(), images[:8])
    inputs = images * 128
    classes = network.run(inputs).reshape(len(inputs), -1).argmax(1)
    print(f"accuracy in the simulator: {(classes == labels.numpy()).mean():.2%}")
    print(network.verify(inputs[:8], require_chip=True))
    print(network.generate(output, inputs[0], softmax=True, overwrite=True))
    network.save(output / "network.yaml", output / "quantized.pth.tar")


def main() -> nn.Module:
    parser = argparse.ArgumentParser(description="Trains, exports and generates firmware.")
    parser.add_argument("--data", type=Path, default=DEBIAN_FOLDER)
    parser.add_argument("--epochs", type=int, default=4, help="the second half is QAT")
    parser.add_argument("--output", type=Path, required=True, help="the project's folder")
    arguments = parser.parse_args()

    local_rank = int(os.environ.get("LOCAL_RANK", 0))
    has_gpus = torch.cuda.device_count() >= int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if has_gpus:
        torch.cuda.set_device(local_rank)
    if "RANK" in os.environ:
        dist.init_process_group("nccl" if has_gpus else "gloo")
    rank = dist.get_rank() if dist.is_initialized() else 0
    torch.manual_seed(rank)
    model = train(arguments.data, arguments.epochs, torch.device("cuda" if has_gpus else "cpu"))
    if dist.is_initialized():
        dist.destroy_process_group()
    if rank == 0:
        deliver(model, arguments.data, arguments.output)
    return model


if __name__ == "__main__":
    main()
