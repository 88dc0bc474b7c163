"""Times the other ways in which Python users call mcdrop, beside PyTorch, and OpenVINO's own 8-bit quantisation."""

import argparse
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable

import nncf
import openvino
import published
import sequences
import torch
import transformers
from engines import Setting, Work, deviation, exported, inference, open_vino
from monai.inferers import sliding_window_inference
from networks import UNet
from safetensors.torch import save_file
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


def row(title: str, ours: float, theirs: float | None = None, from_cpp: float | None = None) -> None:
    times = ["" if seconds is None else f"{1000 * seconds:.3g}" for seconds in (ours, from_cpp, theirs)]
    print(f"| {title} |", " | ".join(times), f"| {theirs / ours:.1f}× |" if theirs else "| |", flush=True)


def in_cpp(net: mcdrop.Network, x: Tensor) -> float:
    with tempfile.TemporaryDirectory() as folder:
        net.save(f"{folder}/net.safetensors")
        save_file({"x": x.float()}, f"{folder}/x.safetensors")
        kind = "real" if x.is_floating_point() else "integer"
        files = (f"{folder}/{name}.safetensors" for name in ("net", "x"))
        return float(subprocess.check_output(["build/bin/mcdrop-bench-saved", *files, "20", kind]))


def one_and_many(title: str, module: nn.Module, x: Tensor, batch: int) -> None:
    """PyTorch is fastest on batches that stay in cache, and is timed on one such `batch` of the examples."""
    net, first = mcdrop.from_torch(module, x[:1]), x[:1]
    theirs = warm(torch_loop(module, lambda: module(first), 20))
    row(f"{title}: one", warm(lambda: net.predict(first, passes=20)), theirs, in_cpp(net, first))
    theirs = len(x) / batch * warm(torch_loop(module, lambda: module(x[:batch]), 20))
    row(f"{len(x):,} of them", once(lambda: net.predict(x, passes=20)), theirs, in_cpp(net, x))


def calls() -> None:
    print("| Call, in ms | mcdrop | From C++ | A loop in PyTorch | Ratio |\n|---|--:|--:|--:|--:|")
    one_and_many("MLP 16-64-64-1, rows", *sequences.mlp(1_000_000, 16, 64, 64, 1), 10_000)
    ranker = (transformers.AutoModelForSequenceClassification, "cross-encoder/ms-marco-MiniLM-L6-v2")
    module, ids = sequences.text_model(*ranker, [16 - n % 9 for n in range(100)])
    one_and_many("MiniLM-L6, sentences of 8 to 16 tokens", module.eval(), ids.repeat(100, 1), 50)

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
