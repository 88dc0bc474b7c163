"""Times mcdrop beside PyTorch, ONNX Runtime and OpenVINO on the same work, and prints a Markdown table."""

# Work: bench/networks.cpp defines our own networks' cases, and published.py and sequences.py the others. The U-Net has
# depth 4, and trains on 320 x 320 slices at rate 0.1. The ResNet takes 512 complex points, and is not the shipped MRS
# network. `quantify` gets simulated healthy spectra at SNR 20 to 100. Only resseg and the transformers are trained.
#
# mcdrop is timed over a whole call of `predict`, with its masks, moments and check of 8 bits, on a network that has
# been called before. A tool is timed over its whole run, with reading, compression and pages.
#
# The peers are timed on single batches, and are spared the moments and the dropout of attention weights. For drawing
# masks they are charged only 16 bits a unit from NumPy's fastest generator, spread over the threads. PyTorch runs eager
# and channels-last, and OpenVINO with one and two streams. Small inputs are tried at three batch sizes. Each engine's
# best setting and mcdrop then take turns for --rounds rounds, and the best time of each counts.
#
# Before timing, mcdrop's fp32 passes must match PyTorch's to 1e-4 of the peak for `mcdrop-mri map`, and `from_torch`
# checks each imported network. A peer must match to 1e-3, or to 0.3 in bf16, which only shows that it does the same
# work.
#
# Only the first of each kind of the library's own cases includes torch.compile.

import argparse
import dataclasses
import os
import re
import statistics
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path

import onnxruntime
import openvino
import published
import sequences
import torch
from engines import Setting, Work, check, inference, pass_settings, training_settings
from networks import LaterUNet, ResNet, UNet
from ours import Programs, Timer
from sliced import SlicedUNet

FP32 = ("PyTorch", "ONNX Runtime", "OpenVINO")
SLICED = "PyTorch sliced by hand"  # It is no stock engine, and sets no ratio.
BF16 = ("PyTorch bf16", "OpenVINO bf16")
PLAIN = "OpenVINO with no dropout"  # Its best, in either precision. It samples nothing.
RATIOS = ("by default", "in fp32", "to no dropout")


@dataclasses.dataclass
class Case:
    title: str
    per: int  # Times are divided by this: the passes of a U-Net, the spectra of a ResNet.
    ours: Callable[[], Timer]
    peers: Callable[[], Iterable[Setting]] = tuple
    precisions: tuple[str, ...] = ("auto", "fp32")
    group: str = ""  # The ratios of a group's cases get a geometric mean.


def unet_work(
    rows: int, height: int = 320, width: int = 320, channels: int = 32, percent: int = 50, elements: int = 0
) -> Work:
    net = UNet(channels)
    levels = [level for level in (0, 1, 2, 3, 4, 3, 2, 1, 0) for _ in range(2)]
    shapes: list[tuple[int, ...]] = [
        (size, height >> level, width >> level) if elements else (size, 1, 1)
        for size, level in zip(net.mask_sizes, levels, strict=True)
    ]
    batches = (1,) if height * width > 128 * 128 else (1, 4, 16)
    return Work(net, torch.randn(1, 1, height, width), shapes, percent / 100, rows, batches)


def resnet_work(rows: int) -> Work:
    net = ResNet()
    return Work(net, torch.randn(1, 2, 512), list(net.mask_shapes), 0.05, rows, (10, 25, 50))


def unet_settings(work: Work, threads: int, compiled: bool) -> Iterator[Setting]:
    yield from pass_settings(work, threads, compiled)
    if work.mask_shapes[0][1:] == (1, 1):
        sliced, draws = SlicedUNet(work.net), [work.arguments(1) for _ in range(4)]
        check(SLICED, inference(sliced, draws[0])(), inference(work.net, draws[0])())
        yield Setting(SLICED, "eager", lambda: [inference(sliced, draw)() for draw in draws], work.rows / len(draws))


def library_case(programs: Programs, name: str, compiled: bool) -> Case:
    """From a benchmark's name, such as resnet_passes/examples:1/passes:50/real_time."""
    kind = name.split("/")[0]
    values = {key: int(value) for key, value in re.findall(r"(\w+):(\d+)", name)}
    examples, passes = values.pop("examples"), values.pop("passes", 1)
    rows, threads = examples * passes, programs.threads

    def ours() -> Timer:
        return partial(programs.benchmark, name)

    if kind == "unet_passes":
        units = "elements" if values["elements"] else "channels"
        title = "U-Net pass: {examples} × {height}×{width}, {channels} wide, {percent} % of {units}, T = {passes}"
        title = title.format(examples=examples, units=units, passes=passes, **values)
        return Case(title, rows, ours, lambda: unet_settings(unet_work(rows, **values), threads, compiled))
    if kind == "later_unet_passes":
        later = LaterUNet()
        job = Work(later, torch.randn(1, 1, 320, 320), [(size, 1, 1) for size in later.mask_sizes], 0.5, rows)
        title = f"Later U-Net pass: {examples} × 320×320, 32 wide, 50 % of channels, T = {passes}"
        return Case(title, rows, ours, lambda: pass_settings(job, threads, compiled))
    if kind == "resnet_passes":
        title = f"ResNet, {passes} passes, per spectrum of {examples}"
        return Case(title, examples, ours, lambda: pass_settings(resnet_work(rows), threads, compiled), ("auto",))
    net, work = ("U-Net", partial(unet_work, percent=10)) if kind == "unet_training" else ("ResNet", resnet_work)
    title = f"{net} training step, batch {examples}"
    return Case(title, 1, ours, lambda: training_settings(work(rows), threads, compiled), ("fp32",))


def published_case(programs: Programs, entry: published.Published, group: str) -> Case:
    built = cache(entry.build)
    return Case(
        f"{entry.name} pass: {'×'.join(map(str, entry.shape[1:]))}, T = {published.PASSES}, from Python",
        published.PASSES,
        lambda: programs.imported(*built(), published.PASSES),
        lambda: pass_settings(published.work_of(*built()), programs.threads, False),
        group=group,
    )


def sequence_case(programs: Programs, entry: sequences.Entry) -> Case:
    built = cache(entry.build)

    def peers() -> Iterator[Setting]:
        masked, plain = sequences.works_of(*built(), entry.batches)
        yield from pass_settings(masked, programs.threads, False)
        yield from (
            dataclasses.replace(each, engine=PLAIN)
            for each in pass_settings(plain, programs.threads, False, "OpenVINO")
        )

    title = f"{entry.title}: pass of T = {sequences.PASSES}, from Python"
    return Case(
        title,
        sequences.PASSES,
        lambda: programs.imported(*built(), sequences.PASSES, entry.call),
        peers,
        group=entry.group,
    )


def map_case(programs: Programs, slices: int, height: int, width: int) -> Case:
    work = unet_work(slices * 128, height, width)
    return Case(
        f"`mcdrop-mri map`, per pass: {slices} × {height}×{width}, T = 128",
        work.rows,
        partial(programs.mri_map, work.net, (width, height, slices)),
        partial(unet_settings, work, programs.threads, False),
    )


def all_cases(programs: Programs, compile_peers: bool) -> Iterator[Case]:
    yield from (map_case(programs, 8, *size) for size in ((320, 320), (157, 203)))
    yield from (published_case(programs, entry, "dropout throughout") for entry in published.DROPOUT_THROUGHOUT)
    yield from (published_case(programs, entry, "late dropout") for entry in published.DROPOUT_LATE)
    yield from (sequence_case(programs, entry) for entry in sequences.ENTRIES)
    kinds = set()
    for name in programs.benchmarks():
        yield library_case(programs, name, compile_peers and name.split("/")[0] not in kinds)
        kinds.add(name.split("/")[0])
    for count in (1, 100):
        title = f"`mcdrop-mrs quantify`, per spectrum of {count}"
        yield Case(title, count, partial(programs.mrs_quantify, count), precisions=("auto",))


def measure(case: Case, rounds: int, peer: str) -> tuple[list[str], list[float]]:
    """Finds each peer's best setting. Then they and mcdrop take turns, and each keeps its best time.

    It gives the cells of a row, and the ratios at the default precisions, in fp32, and to a peer that does not sample.
    """
    best: dict[str, tuple[float, Setting]] = {}
    for setting in (each for each in case.peers() if each.engine.startswith(peer)):
        seconds = setting.seconds(0.3)
        print(f"  {setting.engine}, {setting.detail}: {1000 * seconds / case.per:.3g} ms", file=sys.stderr)
        if setting.engine not in best or seconds < best[setting.engine][0]:
            best[setting.engine] = (seconds, setting)

    run_ours, ours = case.ours(), defaultdict(list)
    times = {engine: seconds for engine, (seconds, _) in best.items()}

    def fastest(engines: tuple[str, ...]) -> float:
        return min(times[engine] for engine in engines if engine in times)

    for _ in range(rounds):
        for precision in case.precisions:
            ours[precision].append(run_ours(precision))
        for engine, (_, setting) in best.items():
            rivals = (PLAIN,) if engine == PLAIN else FP32 + BF16 if engine in BF16 else FP32
            if times[engine] < 1.5 * fastest(rivals):  # Any other cannot set a ratio.
                times[engine] = min(times[engine], setting.seconds(0.7))

    def milliseconds(seconds: float | None) -> str:
        return "" if seconds is None else f"{float(f'{1000 * seconds / case.per:.3g}'):g}"

    default, exact = min(ours[case.precisions[0]]), min(ours[case.precisions[-1]])
    ratios = [fastest(FP32 + BF16) / default.seconds, fastest(FP32) / exact.seconds] if times else []
    ratios += [times[PLAIN] / default.seconds] if PLAIN in times else []
    cells = [
        case.title,
        *map(milliseconds, (default.seconds, exact.seconds, *map(times.get, (*FP32, *BF16, SLICED, PLAIN)))),
    ]
    return [
        *cells,
        *(f"**{ratio:.1f}×**" for ratio in ratios),
        *[""] * (len(RATIOS) - len(ratios)),
        f"{default.megabytes:.0f}",
    ], ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder with mcdrop's programs")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--only", default="", help="a regular expression for the rows to measure, such as 'mri map'")
    parser.add_argument("--peer", default="", help="the only peer to time, such as OpenVINO")
    parser.add_argument("--rounds", type=int, default=3, help="how many turns mcdrop and the peers take")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile, which takes minutes")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)

    versions = f"PyTorch {torch.__version__}, ONNX Runtime {onnxruntime.__version__}, OpenVINO {openvino.__version__}"
    print(f"Milliseconds on {options.threads} threads. {versions}.\n")
    columns = ("mcdrop", "mcdrop fp32", *FP32, *BF16, SLICED, PLAIN, *(f"Ratio {each}" for each in RATIOS), "Peak MB")
    print("| Work |", " | ".join(columns), "|\n|---" + "|--:" * len(columns) + "|")
    groups = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for case in all_cases(Programs(options.programs, Path(scratch), options.threads), not options.no_compile):
            if re.search(options.only, case.title):
                cells, ratios = measure(case, options.rounds, options.peer)
                print("|", " | ".join(cells), "|", flush=True)
                groups[case.group].append(ratios)
    for group in filter(None, groups):
        means = zip(map(statistics.geometric_mean, zip(*groups[group], strict=True)), RATIOS, strict=False)
        print(f"\nGeometric mean, {group}:", ", ".join(f"{mean:.1f}× {kind}" for mean, kind in means))


if __name__ == "__main__":
    main()
