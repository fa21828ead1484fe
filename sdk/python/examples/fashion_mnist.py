"""Reads Fashion-MNIST, by Zalando Research. Debian has it as `dataset-fashion-mnist`."""

from __future__ import annotations

import gzip
from pathlib import Path

import torch
from torch import Tensor

DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")


def read_set(folder: Path, part: str) -> tuple[Tensor, Tensor]:
    """The images, from 0 to 1, and the labels of "train" or "t10k"."""

    def read(name: str, header_bytes: int) -> Tensor:
        data = bytearray(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()))
        return torch.frombuffer(data, dtype=torch.uint8, offset=header_bytes)

    return read("images-idx3", 16).reshape(-1, 1, 28, 28) / 255, read("labels-idx1", 8).long()
