"""The peers, each in the settings that may suit it, in fp32 and, where the processor has it, in bf16."""

import copy
import io
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import onnxruntime
import openvino
import torch
from torch import Tensor, nn


@dataclass
class Work:
    """One input through a network with dropout, `rows` times over: once for each example and pass."""

    net: nn.Module
    x: Tensor
    mask_shapes: list[tuple[int, ...]]
    rate: float
    rows: int
    batches: tuple[int, ...] = (1,)  # The batch sizes, in rows, that the peers try.

    def arguments(self, batch: int) -> tuple[Tensor, ...]:
        """The input stays one example, so that what precedes the first dropout runs once for the batch."""
        masks = [(torch.rand(batch, *shape) >= self.rate) / (1 - self.rate) for shape in self.mask_shapes]
        return (self.x, *masks)


@dataclass
class Setting:
    engine: str
    detail: str
    call: Callable[[], object]
    calls: float  # How many calls do the whole work.
    extra: float = 0  # Seconds that are added, for drawing the masks.

    def seconds(self, at_least: float) -> float:
        """The seconds for the whole work, from the mean of as many calls as take `at_least` seconds."""
        start, count = time.perf_counter(), 0
        while count == 0 or time.perf_counter() - start < at_least:
            self.call()
            count += 1
        return (time.perf_counter() - start) / count * self.calls + self.extra


def drawing_seconds(work: Work, threads: int) -> float:
    """The least that masks cost a peer: 16 bits a unit from NumPy's fastest generator, spread over all threads."""
    generator, units = np.random.SFC64(0), 1 << 17
    draw = Setting("", "", lambda: generator.random_raw(units // 4).view(np.uint16) > 3000, 1)
    return (
        min(draw.seconds(0.02) for _ in range(5)) / units * work.rows * sum(map(math.prod, work.mask_shapes)) / threads
    )


def deviation(output: object, expected: Tensor) -> float:
    """The largest difference, as a share of the expected output's peak."""
    return float(np.abs(np.asarray(output) - expected.numpy()).max() / expected.abs().max().item())


def check(name: str, output: object, expected: Tensor, tolerance: float = 1e-4) -> None:
    error = deviation(output, expected)
    if not error < tolerance:
        raise RuntimeError(f"{name} differs from PyTorch by {error:.1e} of the output's peak")


def torch_variants(
    net: nn.Module, arguments: tuple[Tensor, ...], compiled: bool
) -> Iterator[tuple[str, nn.Module, tuple[Tensor, ...]]]:
    yield "eager", net, arguments
    if arguments[0].dim() >= 4:
        last = torch.channels_last if arguments[0].dim() == 4 else torch.channels_last_3d
        yield (
            "channels-last",
            copy.deepcopy(net).to(memory_format=last),
            tuple(a.to(memory_format=last) if a.dim() == arguments[0].dim() else a for a in arguments),
        )
    if compiled:
        yield "compiled", torch.compile(copy.deepcopy(net)), arguments


def inference(net: nn.Module, arguments: tuple[Tensor, ...]) -> Callable[[], Tensor]:
    return torch.no_grad()(lambda: net(*arguments))


def in_bf16(net: nn.Module, arguments: tuple[Tensor, ...]) -> Callable[[], Tensor]:
    call = inference(
        copy.deepcopy(net).bfloat16(), tuple(a.bfloat16() if a.is_floating_point() else a for a in arguments)
    )
    return lambda: call().float()


def exported(net: nn.Module, arguments: tuple[Tensor, ...]) -> bytes:
    model = io.BytesIO()
    torch.onnx.export(net, arguments, model, dynamo=False)
    return model.getvalue()


def onnx_runtime(model: bytes, arguments: tuple[Tensor, ...], threads: int) -> Callable[[], object]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feed = {node.name: a.numpy() for node, a in zip(session.get_inputs(), arguments, strict=True)}
    return lambda: session.run(None, feed)[0]


def open_vino(
    model: openvino.Model, arguments: tuple[Tensor, ...], threads: int, streams: int, precision: str
) -> Callable[[], object]:
    """Each call runs two batches on each stream."""
    settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": streams}
    queue = openvino.AsyncInferQueue(openvino.Core().compile_model(model, "CPU", settings), streams)
    feed = [a.numpy() for a in arguments]

    def call() -> object:
        for _ in range(2 * streams):
            queue.start_async(feed, share_inputs=True)
        queue.wait_all()
        return queue[0].get_output_tensor().data

    return call


def pass_settings(work: Work, threads: int, compiled: bool, only: str = "") -> Iterator[Setting]:
    """The settings of the engines whose names start with `only`, each checked against PyTorch's output."""
    drawing = drawing_seconds(work, threads)
    for batch in work.batches:
        arguments = work.arguments(batch)
        expected = inference(work.net.eval(), arguments)()
        model = exported(work.net, arguments)
        graph = openvino.Core().read_model(model)
        has_bf16 = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        has_bf16 &= os.environ.get("ONEDNN_MAX_CPU_ISA") != "AVX2"  # OpenVINO still lists it then, but cannot run it.

        variants = list(torch_variants(work.net, arguments, compiled and batch == work.batches[-1]))
        calls: list[tuple[str, str, Callable[[], object], int]] = [
            ("PyTorch", name, inference(net, given), 1) for name, net, given in variants
        ]
        if has_bf16:
            name, net, given = variants[:2][-1]
            calls.append(("PyTorch bf16", name, in_bf16(net, given), 1))
        calls.append(("ONNX Runtime", f"{threads} threads", onnx_runtime(model, arguments, threads), 1))
        for engine, precision in [("OpenVINO", "f32"), ("OpenVINO bf16", "bf16")][: 1 + has_bf16]:
            for streams in sorted({1, threads}):
                call = open_vino(graph, arguments, threads, streams, precision)
                calls.append((engine, f"streams {streams}", call, 2 * streams))
        for engine, detail, call, batches in (each for each in calls if each[0].startswith(only)):
            # This only shows that a peer does the same work. OpenVINO in fp32 is off by more than 1e-4 on DynUNet.
            check(engine, call(), expected, 0.3 if "bf16" in engine else 1e-3)
            yield Setting(engine, f"{detail}, batch {batch}", call, work.rows / (batch * batches), drawing)


def training_settings(work: Work, threads: int, compiled: bool) -> Iterator[Setting]:
    """One step of fused Adam on the L1 loss, for a batch of `rows` examples."""
    _, *masks = work.arguments(work.rows)
    arguments = (torch.randn(work.rows, *work.x.shape[1:]), *masks)
    target = torch.randn_like(inference(work.net.train(), arguments)())

    def stepper(net: nn.Module, given: tuple[Tensor, ...]) -> Callable[[], None]:
        optimiser = torch.optim.Adam(net.parameters(), fused=True)

        def step() -> None:
            optimiser.zero_grad()
            nn.functional.l1_loss(net(*given), target).backward()
            optimiser.step()

        step()
        return step

    for name, net, given in torch_variants(work.net, arguments, compiled):
        yield Setting("PyTorch", name, stepper(net, given), 1, drawing_seconds(work, threads))
