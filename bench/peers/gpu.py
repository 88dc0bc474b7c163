"""Times PyTorch on one row of bench/gpu.sh, and prints a line of CSV for each setting.

PyTorch is spared the copies to and from the GPU, the drawing of masks, and the mean and variance.
"""

import argparse
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import torch
from networks import UNet
from torch import Tensor, nn

PASS_BATCH = 32
COMPILE_MODES = {"compiled": "default", "cuda-graphs": "reduce-overhead"}


@dataclass(frozen=True)
class Work:
    """One call: a batch of passes of one slice, or a training step."""

    training: bool
    batch: int
    side: int
    bf16: bool
    device: str

    @property
    def dtype(self) -> torch.dtype:
        """Passes in bf16 store everything in it. Training keeps its weights in fp32, and uses autocast."""
        return torch.bfloat16 if self.bf16 and not self.training else torch.float32

    def arguments(self, net: UNet) -> list[Tensor]:
        rate = 0.1 if self.training else 0.5
        x = torch.randn(self.batch if self.training else 1, 1, self.side, self.side)
        masks = [(torch.rand(self.batch, size, 1, 1) >= rate) / (1 - rate) for size in net.mask_sizes]
        # Masks in fp32 would turn the activations that they multiply back into fp32.
        masks = [mask.to(self.device, torch.bfloat16 if self.bf16 else torch.float32) for mask in masks]
        return [x.to(self.device, self.dtype), *masks]

    def caller(self, setting: str) -> Callable[[], object]:
        plain = UNet().to(self.device, self.dtype)
        arguments = self.arguments(plain)
        net: nn.Module = plain if setting == "eager" else plain.to(memory_format=torch.channels_last)
        if setting in COMPILE_MODES:
            torch.compiler.reset()
            net.compile(mode=COMPILE_MODES[setting])
        if not self.training:
            return torch.no_grad()(lambda: net(*arguments))
        adam = torch.optim.Adam(net.parameters(), fused=True)

        def learn() -> None:
            with torch.autocast(self.device, torch.bfloat16, enabled=self.bf16):
                loss = (net(*arguments) - arguments[0]).abs().mean()
            loss.backward()
            adam.step()
            adam.zero_grad()

        return learn


def seconds(call: Callable[[], object], device: str) -> tuple[float, float]:
    """The first call, and the mean over half a second. The calls between them record CUDA graphs."""

    def mean_of(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            torch.compiler.cudagraph_mark_step_begin()
            call()
        torch.get_device_module(device).synchronize()
        return (time.perf_counter() - start) / calls

    first = mean_of(1)
    mean_of(3)
    return first, mean_of(1 + int(0.5 / mean_of(1)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["passes", "training"])
    parser.add_argument("examples", type=int, help="in a training step")
    parser.add_argument("side", type=int)
    parser.add_argument("precision", choices=["fp32", "tf32", "bf16"])
    parser.add_argument("settings", nargs="+", choices=["eager", "channels-last", *COMPILE_MODES])
    parser.add_argument("--device", default="cuda")
    row = parser.parse_args()

    print(f"PyTorch {torch.__version__}", file=sys.stderr)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = row.precision != "fp32"
    training = row.work == "training"
    work = Work(training, row.examples if training else PASS_BATCH, row.side, row.precision == "bf16", row.device)
    status = 0
    for setting in row.settings:
        try:
            first, mean = seconds(work.caller(setting), row.device)
        except RuntimeError:
            traceback.print_exc()
            status = 1
            continue
        milliseconds = 1000 * mean / (1 if training else PASS_BATCH)
        cells = row.work, row.examples, row.side, row.precision, setting, f"{milliseconds:.4g}", f"{first:.4g}"
        print(*cells, sep=",", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
