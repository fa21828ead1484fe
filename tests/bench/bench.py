"""Prints the fast engine's speed beside one core's limit and beside ONNX Runtime.

usage: bench.py Q7_BENCH [NETWORK.yaml WEIGHTS INPUT [DEVICE]]
"""

import json
import subprocess
import sys

import peer

THREADS = (1, 2)
EXAMPLES = [
    "configs/fashion/network.yaml configs/fashion/quantized.pth.tar 1x28x28",
    "configs/fashion-residual/network.yaml configs/fashion-residual/quantized.pth.tar 1x28x28",
    "configs/untrained/audio-1d.yaml - 128x128",
    "configs/untrained/depthwise.yaml - 3x96x96 max78002",
    "configs/untrained/encoder-decoder.yaml - 3x64x64",
    "configs/untrained/streaming.yaml - 3x240x320",
]


def print_row(name: str, *cells: object) -> None:
    print(f"  {name:<14}" + "".join(f"{cell:>11}" for cell in cells))


def print_rates(
    name: str, rates: list[float], products: int, limit: float | None, peer_rates: list[float]
) -> None:
    for index, (threads, rate) in enumerate(zip(THREADS, rates, strict=True)):
        print_row(
            name,
            threads,
            f"{rate:,.0f}",
            f"{rate * products / 1e9:.1f}",
            f"{100 * rate * products / (threads * limit):.0f} %" if limit else "-",
            f"{rate / peer_rates[index]:.2f}" if peer_rates else "-",
        )


def report(title: str, network: peer.Outline) -> None:
    products = sum(layer["products"] for layer in network["layers"])
    print(f"\n{title}: {products / 1e6:.1f} million products")
    try:
        peer_rates = [peer.inputs_per_second(network, threads) for threads in THREADS]
    except peer.UnsupportedError as error:
        print(f"  The peer has no int8 form of {error}.")
        peer_rates = []
    print_row("kernel", "threads", "inputs/s", "GMAC/s", "of limit", "x peer")
    for kernel in network["kernels"]:
        limit = kernel.get("limit", {}).get("rate")
        print_rates(kernel["name"], kernel["rates"], products, limit, peer_rates)
    if peer_rates:
        best_limit = network["kernels"][0].get("limit", {}).get("rate")
        print_rates("peer", peer_rates, products, best_limit, peer_rates)
    for kernel in network["kernels"]:
        if limit := kernel.get("limit"):
            rate = f"{limit['rate'] / 1e9:.0f} GMAC/s a core"
            print(f"  The limit of {kernel['name']} is {rate}, by {limit['instructions']}.")


def main(program: str, arguments: list[str]) -> int:
    print(f"The peer is ONNX Runtime {peer.version()}, at its best batch size.")
    for words in [arguments] if arguments else [example.split() for example in EXAMPLES]:
        result = subprocess.run([program, *words], stdout=subprocess.PIPE, check=False)
        if result.returncode != 0:
            return result.returncode
        report(words[0], json.loads(result.stdout))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
