"""Reads the cases that mcdrop-bench-gpu prints, times PyTorch on each, and prints a Markdown table.

PyTorch is spared the copies to and from the GPU, the drawing of masks, and the mean and variance.
"""

import argparse
import copy
import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import torch
from networks import UNet
from torch import Tensor, nn

PASS_BATCH = 32


@dataclass(frozen=True)
class Work:
    """One call: a batch of passes of one slice, or a training step."""

    training: bool
    tf32: bool
    side: int
    batch: int
    device: str

    def arguments(self, net: UNet) -> list[Tensor]:
        rate = 0.1 if self.training else 0.5
        x = torch.randn(self.batch if self.training else 1, 1, self.side, self.side)
        masks = [(torch.rand(self.batch, size, 1, 1) >= rate) / (1 - rate) for size in net.mask_sizes]
        return [tensor.to(self.device) for tensor in (x, *masks)]

    def caller(self, net: nn.Module, arguments: list[Tensor]) -> Callable[[], object]:
        if not self.training:
            return torch.no_grad()(lambda: net(*arguments))
        adam = torch.optim.Adam(net.parameters(), fused=True)

        def learn() -> None:
            (net(*arguments) - arguments[0]).abs().mean().backward()
            adam.step()
            adam.zero_grad()

        return learn


def settings(work: Work, compiled: bool) -> Iterator[tuple[str, Callable[[], object]]]:
    net = UNet().to(work.device)
    arguments = work.arguments(net)
    yield "eager", work.caller(copy.deepcopy(net), arguments)
    yield "channels-last", work.caller(copy.deepcopy(net).to(memory_format=torch.channels_last), arguments)
    for mode in ("default", "reduce-overhead") if compiled else ():
        torch.compiler.reset()
        yield f"compiled, {mode}", work.caller(torch.compile(copy.deepcopy(net), mode=mode), arguments)


def mean_seconds(call: Callable[[], object], device: str) -> float:
    """Over half a second. The first calls compile, choose algorithms and record CUDA graphs."""

    def batch_of(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            torch.compiler.cudagraph_mark_step_begin()
            call()
        torch.get_device_module(device).synchronize()
        return (time.perf_counter() - start) / calls

    batch_of(3)
    return batch_of(1 + int(0.5 / batch_of(1)))


@cache
def best_setting(work: Work, compiled: bool) -> tuple[float, str]:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = work.tf32
    times = []
    for name, call in settings(work, compiled):
        times.append((mean_seconds(call, work.device), name))
        print(f"  {work}, {name}: {1000 * times[-1][0]:.3g} ms", file=sys.stderr)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    options = parser.parse_args()

    print(f"Milliseconds for one pass of one slice, or one training step. PyTorch {torch.__version__}.\n")
    print("| U-Net | Precision | mcdrop | PyTorch | Its best setting | Ratio | mcdrop's first call, s |")
    print("|---|---|--:|--:|---|--:|--:|")
    for case in map(json.loads, sys.stdin):
        training, side, examples = case["work"] == "training", case["side"], case["examples"]
        work = Work(training, case["tf32"], side, examples if training else PASS_BATCH, options.device)
        seconds, setting = best_setting(work, not options.no_compile)
        ours = 1000 * case["seconds"] / (1 if training else examples * case["passes"])
        theirs = 1000 * seconds / (1 if training else PASS_BATCH)
        title, precision = f"{case['work']}, {examples} × {side}×{side}", "TF32" if work.tf32 else "fp32"
        cells = f"{ours:.3g} | {theirs:.3g} | {setting} | **{theirs / ours:.2f}×** | {case['first_seconds']:.1f}"
        print(f"| {title} | {precision} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
