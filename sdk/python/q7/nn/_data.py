"""Transforms for data sets."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from q7._errors import require
from q7.nn._arithmetic import ONE


class normalize:
    """Maps 0..1 to the accelerator's values, divided by 128 unless `args.act_mode_8bit`."""

    def __init__(self, args: Any = None) -> None:
        self.args = args

    def __call__(self, img: Tensor) -> Tensor:
        values = ((img - 0.5) * (2 * ONE)).round().clamp(-ONE, ONE - 1)
        return values if getattr(self.args, "act_mode_8bit", False) else values / ONE


class fold:
    """Turns C x H x W into C*f*f x H/f x W/f, so that a large image uses more processors."""

    def __init__(self, fold_ratio: int) -> None:
        self.fold_ratio = fold_ratio

    def __call__(self, img: Tensor) -> Tensor:
        ratio = self.fold_ratio
        require(
            img.shape[-2] % ratio == 0 and img.shape[-1] % ratio == 0,
            f"an image of {tuple(img.shape)} cannot be folded by {ratio}",
            "the ratio must divide both the rows and the columns",
        )
        phases = [
            img[..., row::ratio, column::ratio] for row in range(ratio) for column in range(ratio)
        ]
        return torch.cat(phases, dim=-3)


def unfold_batch(img_batch: Tensor, fold_ratio: int) -> Tensor:
    """The inverse of `fold`, for N x C x H x W."""
    count, _, rows, columns = img_batch.shape
    phases = img_batch.reshape(count, fold_ratio, fold_ratio, -1, rows, columns)
    return phases.permute(0, 3, 4, 1, 5, 2).reshape(
        count, -1, rows * fold_ratio, columns * fold_ratio
    )


class bayer_filter:
    """Turns 3 x H x W into the 1 x H x W that a colour sensor sees."""

    def __call__(self, img: Tensor) -> Tensor:
        mosaic = img[1:2].clone()
        mosaic[0, 0::2, 1::2] = img[2, 0::2, 1::2]
        mosaic[0, 1::2, 0::2] = img[0, 1::2, 0::2]
        return mosaic
