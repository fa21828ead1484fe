import pytest
import torch

import q7.nn


@pytest.fixture(autouse=True)
def fresh_start():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    q7.nn.set_device(85, verbose=False)
