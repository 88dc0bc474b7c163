"""Times the other ways in which Python users call mcdrop, beside PyTorch, and OpenVINO's own 8-bit quantisation."""

import argparse
import os
import time
import warnings
from collections.abc import Callable

import nncf
import openvino
import published
import torch
from engines import Setting, Work, deviation, exported, inference, open_vino
from monai.inferers import sliding_window_inference
from networks import UNet
from torch import Tensor, nn

import mcdrop


def once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def warm(call: Callable[[], object]) -> float:
    call()
    return Setting("", "", call, 1).seconds(0.5)


def torch_loop(module: nn.Module, run: Callable[[], Tensor], passes: int) -> Callable[[], object]:
    """What users write today."""
    for layer in module.modules():
        layer.training = isinstance(layer, nn.modules.dropout._DropoutNd)
    return torch.no_grad()(lambda: torch.var_mean(torch.stack([run() for _ in range(passes)]), 0))


def row(title: str, ours: float, theirs: float | None = None) -> None:
    peer = f"{1000 * theirs:.3g} | {theirs / ours:.1f}×" if theirs else " | "
    print(f"| {title} | {1000 * ours:.3g} | {peer} |", flush=True)


def calls() -> None:
    print("| Call, in ms | mcdrop | A loop in PyTorch | Ratio |\n|---|--:|--:|--:|")
    mlp = nn.Sequential(
        nn.Linear(16, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 1)
    )
    rows = torch.randn(1_000_000, 16)
    small = mcdrop.from_torch(mlp, rows[:1])
    row(
        "MLP 16-64-64-1, one row, 20 passes",
        warm(lambda: small.predict(rows[:1], passes=20)),
        warm(torch_loop(mlp, lambda: mlp(rows[:1]), 20)),
    )
    # PyTorch is fastest on batches that stay in cache, and is timed on one of the hundred.
    row(
        "The same on a million rows",
        once(lambda: small.predict(rows, passes=20)),
        100 * warm(torch_loop(mlp, lambda: mlp(rows[:10_000]), 20)),
    )

    module, x = published.DROPOUT_THROUGHOUT[0].build()
    start = time.perf_counter()
    net = mcdrop.from_torch(module, x)
    row("`from_torch` on MONAI's UNet, 96×96×96", time.perf_counter() - start)
    loop = once(torch_loop(module, lambda: module(x), 5))
    row("Its first `predict`, 20 passes", once(lambda: net.predict(x, passes=20)), 4 * loop)
    row("A later one", warm(lambda: net.predict(x, passes=20)), 4 * loop)
    row("5 passes", warm(lambda: net.predict(x, passes=5)), loop)
    scan, window = torch.randn(1, 1, 182, 218, 182), (96, 96, 96)
    one_pass = once(
        torch_loop(module, lambda: sliding_window_inference(scan, window, 1, module, mode="gaussian").softmax(1), 1)
    )
    row(
        "`classify` on 182×218×182 in 27 windows, 20 passes",
        once(lambda: net.classify(scan, passes=20, window=window)),
        20 * one_pass,
    )


def quantised(title: str, work: Work, threads: int) -> None:
    """NNCF calibrates on 8 passes of the input that is then timed. The error is measured on a ninth pass."""
    work.net.eval()
    draws = [work.arguments(1) for _ in range(9)]
    model = openvino.Core().read_model(exported(work.net, draws[0]))
    rounded = nncf.quantize(model, nncf.Dataset([[a.numpy() for a in draw] for draw in draws[1:]]), subset_size=8)
    exact = torch.stack([inference(work.net, draw)() for draw in draws[:4]])
    for precision in ("f32", "bf16"):
        call = open_vino(rounded, draws[0], threads, threads, precision)
        error = (torch.from_numpy(call()).float() - exact[0]).square().mean().sqrt() / exact.var(0).mean().sqrt()
        milliseconds, largest = 1000 * warm(call) / (2 * threads), deviation(call(), exact[0])
        print(f"| {title} | {precision} | {milliseconds:.3g} | {error:.3f} | {largest:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["calls", "quantised"])
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    if parser.parse_args().part == "calls":
        return calls()
    threads, paper = len(os.sched_getaffinity(0)), UNet()
    print("| OpenVINO in 8 bits | The rest in | ms a pass | RMS error, in SDs | Largest error, of the peak |")
    print("|---|---|--:|--:|--:|")
    masks: list[tuple[int, ...]] = [(size, 1, 1) for size in paper.mask_sizes]
    quantised("The paper's U-Net", Work(paper, torch.randn(1, 1, 320, 320), masks, 0.5, 1), threads)
    quantised("BasicUNet 3-D", published.work_of(*published.DROPOUT_THROUGHOUT[1].build()), threads)


if __name__ == "__main__":
    main()
