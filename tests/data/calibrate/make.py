"""Trains a small ordinary model on Fashion-MNIST, and saves it as floats and as PyTorch's int8."""

import gzip
import json
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.ao import quantization


def load(images_path, labels_path):
    images = np.frombuffer(gzip.decompress(Path(images_path).read_bytes()), np.uint8, offset=16)
    labels = np.frombuffer(gzip.decompress(Path(labels_path).read_bytes()), np.uint8, offset=8)
    pixels = torch.tensor(images).reshape(-1, 1, 28, 28) / 255
    return (pixels - 0.286) / 0.353, torch.tensor(labels).long()


def stage(inputs, outputs):
    conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]


torch.manual_seed(0)
dataset = "/usr/share/datasets/fashion-mnist/train"
images, labels = load(f"{dataset}-images-idx3-ubyte.gz", f"{dataset}-labels-idx1-ubyte.gz")
model = nn.Sequential(nn.AvgPool2d(2), *stage(1, 6), *stage(6, 8), nn.Flatten(), nn.Linear(72, 10))
optimizer = torch.optim.Adam(model.parameters(), 0.01)
for batch in torch.randperm(len(images)).split(100):
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
    optimizer.step()
torch.save(model.eval().state_dict(), "float.pt")

samples = "../../../configs/samples"
sample_images, sample_labels = load(f"{samples}/images.idx.gz", f"{samples}/labels.idx.gz")
top1 = (model(sample_images).argmax(1) == sample_labels).double().mean().item()
Path("pytorch.json").write_text(json.dumps({"top1": top1}) + "\n")

# The second batch norm stays a module of its own.
wrapped = quantization.QuantWrapper(quantization.fuse_modules(model, [["1", "2", "3"]]))
wrapped.qconfig = quantization.get_default_qconfig("fbgemm")
observed = quantization.prepare(wrapped)
observed(images[:256])
torch.save(quantization.convert(observed).state_dict(), "affine.pt")
