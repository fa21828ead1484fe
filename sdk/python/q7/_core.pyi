from typing import Any

from numpy.typing import NDArray

from q7._errors import Diagnostic

VERSION: str
INPUTS_NAME: str

class Errata:
    elementwise_with_bias: bool
    padded_multipass_conv1d: bool
    pooled_multipass_passthrough: bool

class Device:
    name: str
    number: int
    depthwise: bool
    pool_dilation: bool
    first_processor_kernel_words: int
    errata: Errata

class HeldNetwork:
    def device(self) -> str: ...
    def input_scale(self) -> float | None: ...
    def avg_pool_rounding(self) -> bool: ...
    def description(self) -> bytes: ...
    def outputs(self) -> list[int]: ...
    def layers(self) -> list[tuple[int, str, str, tuple[int, int, int], int]]: ...
    def state_dict(self) -> dict[str, NDArray[Any]]: ...
    def save(self, description: bytes, weights: bytes) -> None: ...
    def run(
        self, inputs: NDArray[Any], layers: list[int], engine: str, threads: int
    ) -> tuple[list[NDArray[Any]], list[Diagnostic]]: ...
    def answer(
        self, words: list[bytes], inputs: NDArray[Any] | None
    ) -> tuple[int, str, str, list[Diagnostic]]: ...

def find_device(name: str) -> Device: ...
def load(
    description: bytes,
    text: bytes | None,
    weights: bytes,
    entries: list[tuple[str, NDArray[Any]]] | None,
    shape: tuple[int, ...],
    device: str,
    avg_pool_rounding: bool,
) -> tuple[HeldNetwork, list[Diagnostic]]: ...
def calibrate(
    text: str,
    entries: list[tuple[str, NDArray[Any]]],
    inputs: NDArray[Any],
    shape: tuple[int, ...],
    device: str,
    avg_pool_rounding: bool,
    input_scale: float | None,
) -> tuple[dict[str, NDArray[Any]], list[float], list[float]]: ...
def read_checkpoint(path: bytes) -> dict[str, NDArray[Any]]: ...
