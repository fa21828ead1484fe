"""Writes packed.pt, a state dict with each kind of packed object, and its tensors as packed.npz."""

import numpy as np
import torch
from torch import nn
from torch.ao.nn import quantized
from torch.ao.quantization import quantize_dynamic

torch.manual_seed(0)
floats = nn.ModuleDict({"lstm": nn.LSTM(3, 2), "cell": nn.GRUCell(3, 2)})
model = quantize_dynamic(floats, {nn.LSTM, nn.GRUCell})
conv = quantized.Conv2d(2, 3, 3)
weight = torch.quantize_per_tensor(torch.randn(3, 2, 3, 3), 0.03, 0, torch.qint8)
conv.set_weight_bias(weight, torch.randn(3))
torch.save({**model.state_dict(), "conv": conv._packed_params}, "packed.pt")

pairs = {"conv": (conv.weight(), conv.bias())}
for side in ("ih", "hh"):
    pairs[f"lstm._all_weight_values.0.param.{side}"] = (
        model.lstm.get_weight()[f"weight_{side}_l0"],
        model.lstm.get_bias()[f"bias_{side}_l0"],
    )
    pairs[f"cell._packed_weight_{side}"] = (
        model.cell.get_weight()[f"weight_{side}"],
        model.cell.get_bias()[f"bias_{side}"],
    )
arrays = {}
for key, (weight, bias) in pairs.items():
    arrays[f"{key}.0:int"] = weight.int_repr().contiguous().numpy()
    arrays[f"{key}.0:scales"] = [weight.q_scale()]
    arrays[f"{key}.0:zero_points"] = [weight.q_zero_point()]
    arrays[f"{key}.1"] = bias.detach().numpy()
np.savez_compressed("packed.npz", **arrays)
