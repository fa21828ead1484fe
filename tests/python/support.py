import os
import subprocess
from pathlib import Path

import numpy as np
from torch import nn

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
CORPUS = Path(os.environ.get("Q7_CORPUS", DATA))
EXAMPLE = ROOT / "configs/fashion-residual"


class Model(nn.Module):
    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, x):
        return self.function(self, x)


def case_folders(group):
    folders = sorted(path.parent for path in (CORPUS / group).glob("*/case.json"))
    assert folders
    return folders


def command(*words):
    """Runs `q7` or `q7-board` from the PATH."""
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)


def random_inputs(*shape, seed=0):
    return np.random.default_rng(seed).integers(-128, 128, shape).astype(np.int8)
