import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch

import q7
from support import ROOT, command

EXAMPLES = ROOT / "sdk/python/examples"
WORKER = """
import os, sys, torch
sys.path.append(sys.argv.pop(1))
from train_fashion import main
model = main()
torch.save(model.state_dict(), f"rank{os.environ['RANK']}.pt")
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(autouse=True)
def small_data_set(tmp_path):
    for part in ("train", "t10k"):
        shutil.copy(
            ROOT / "configs/samples/images.idx.gz", tmp_path / f"{part}-images-idx3-ubyte.gz"
        )
        shutil.copy(
            ROOT / "configs/samples/labels.idx.gz", tmp_path / f"{part}-labels-idx1-ubyte.gz"
        )


def test_converted_models_keep_their_accuracy_and_pass_on_the_board(tmp_path):
    done = command(
        sys.executable,
        EXAMPLES / "calibrate_fashion.py",
        f"--data={tmp_path}",
        "--epochs=40",
        f"--output={tmp_path}",
    )
    assert done.returncode == 0, done.stderr
    accuracies = [float(line.split()[-1][:-1]) for line in done.stdout.splitlines()]
    assert len(accuracies) == 6
    assert min(accuracies) > 90  # On the 100 images that they were trained with.
    assert "PASS" in command("q7-board", tmp_path / "residual-4").stdout


def test_two_ranks_end_with_equal_weights_and_firmware_that_passes(tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node=2"]
    torchrun += ["--master_addr=127.0.0.1", f"--master_port={free_port()}", "worker.py"]
    example = [
        EXAMPLES,
        "--data=.",
        "--epochs=30",
        "--output=out",
    ]
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        torchrun + example,
        cwd=tmp_path,
        env=os.environ | loopback,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr

    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in range(2))
    assert first["down.weight_bits"] == 4
    assert all(torch.equal(first[key], second[key]) for key in first)
    accuracy = float(done.stdout.split("accuracy in the simulator: ")[1].split("%")[0])
    assert accuracy > 30  # After 30 steps. Guessing gives 10.
    saved = q7.Network(
        tmp_path / "out/network.yaml", tmp_path / "out/quantized.pth.tar", (1, 28, 28)
    )
    assert "chip" in saved.verify()["engines"]
    assert "PASS" in command("q7-board", tmp_path / "out").stdout
