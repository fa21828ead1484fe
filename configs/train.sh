#!/usr/bin/env bash
# Trains one of the Fashion-MNIST examples, and replaces its quantized weights.
# usage: configs/train.sh fashion|fashion-residual
# The data comes from Debian's dataset-fashion-mnist, unless DATA names another folder.
set -euo pipefail
cd "$(dirname "$0")/.."
example=configs/${1:?name an example}
data=${DATA:-/usr/share/datasets/fashion-mnist}
float=build/$1.float.pth.tar

build/bin/q7 train "$example/network.yaml" --policy "$example/policy.yaml" --epochs 8 --validation 0.05 \
  --input "$data/train-images-idx3-ubyte.gz" --labels "$data/train-labels-idx1-ubyte.gz" --output "$float"
build/bin/q7 quantize "$example/network.yaml" --weights "$float" --output "$example/quantized.pth.tar"
build/bin/q7 eval "$example/network.yaml" --weights "$example/quantized.pth.tar" \
  --input "$data/t10k-images-idx3-ubyte.gz" --labels "$data/t10k-labels-idx1-ubyte.gz"
