"""Pretrained transformers, an LSTM and MLPs, each as a module of one tensor."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers
from engines import Work
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

PASSES = 30
SST_2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXT = (
    "The film opens in a small town near Lisbon, where Maria Silva runs a bakery that her father left her. "
    "It is slow at first, and some of the jokes fall flat, but the cast is so warm that one forgives it. "
)


class Pretrained(nn.Module):
    """A Hugging Face model's first output. Its input is an image, or the ids of tokens with 0 for padding."""

    def __init__(self, kind: Any, name: str, **config: object) -> None:  # noqa: ANN401
        super().__init__()
        self.model = kind.from_pretrained(name, **config)

    def forward(self, x: Tensor) -> Tensor:
        return (self.model(x) if x.is_floating_point() else self.model(x, attention_mask=x != 0))[0]


def text_model(kind: Any, name: str, lengths: list[int]) -> tuple[nn.Module, Tensor]:  # noqa: ANN401
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    ids = [torch.tensor(tokenizer(TEXT * 12, truncation=True, max_length=n)["input_ids"]) for n in lengths]
    return Pretrained(kind, name), nn.utils.rnn.pad_sequence(ids, batch_first=True)


def vit() -> tuple[nn.Module, Tensor]:
    model = Pretrained(
        transformers.AutoModelForImageClassification, "google/vit-base-patch16-224", hidden_dropout_prob=0.1
    )
    return model, nn.functional.interpolate(torch.rand(1, 3, 14, 14) * 2 - 1, size=224, mode="bicubic")


class Forecaster(nn.Module):
    def __init__(self, features: int = 8, width: int = 128) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.LSTM(size, width, batch_first=True) for size in (features, width, width))
        self.dropout, self.head = nn.Dropout(0.2), nn.Linear(width, 1)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = self.dropout(layer(x)[0])
        return self.head(x[:, -1])


def mlp(rows: int, *widths: int) -> tuple[nn.Module, Tensor]:
    hidden = [(nn.Linear(a, b), nn.ReLU(), nn.Dropout(0.2)) for a, b in zip(widths[:-2], widths[1:-1], strict=True)]
    return nn.Sequential(*(layer for three in hidden for layer in three), nn.Linear(*widths[-2:])), torch.randn(
        rows, widths[0]
    )


@dataclasses.dataclass
class Entry:
    title: str
    build: Callable[[], tuple[nn.Module, Tensor]]
    batches: tuple[int, ...] = (1,)  # How many passes a peer may take at once.
    group: str = ""
    call: str = "predict"


def _sentences(*lengths: int) -> tuple[nn.Module, Tensor]:
    return text_model(transformers.AutoModelForSequenceClassification, SST_2, list(lengths))


MAIN = "transformers and the LSTM"
ENTRIES = [
    Entry("DistilBERT for SST-2, 100 tokens", lambda: _sentences(100), (1, 5), MAIN),
    Entry(
        "BERT-base for NER, 40 tokens",
        lambda: text_model(transformers.AutoModelForTokenClassification, "dslim/bert-base-NER", [40]),
        (1, 5),
        MAIN,
    ),
    Entry(
        "MiniLM-L6, 180 tokens",
        lambda: text_model(transformers.AutoModel, "sentence-transformers/all-MiniLM-L6-v2", [180]),
        (1,),
        MAIN,
    ),
    Entry("ViT-B/16, 224×224", vit, (1,), MAIN),
    Entry("LSTM of 3 × 128, 16 series of 60 steps", lambda: (Forecaster(), torch.randn(16, 60, 8)), (1, 5), MAIN),
    Entry("DistilBERT, 12 tokens", lambda: _sentences(12), (15,)),
    Entry(
        "DistilBERT, 32 sentences of 8 to 54 tokens",
        lambda: _sentences(*(8 + n * 3 // 2 for n in range(32))),
        call="classify",
    ),
    Entry("MLP 784-1024-1024-10, 256 rows", lambda: mlp(256, 784, 1024, 1024, 10), (1, 5)),
    Entry("MLP 32-256-256-256-1, 4,096 rows", lambda: mlp(4096, 32, 256, 256, 256, 1)),
    Entry("MLP 16-64-64-1, 16,384 rows", lambda: mlp(16384, 16, 64, 64, 1)),
]


class GivenMasks(TorchFunctionMode):
    """Gives each dropout of elements the next mask. Without masks, it records each one's shape and rate."""

    def __init__(self, masks: Iterator[Tensor] | None) -> None:
        super().__init__()
        self.masks, self.rate = masks, 0.0
        self.shapes: list[tuple[int, ...]] = []

    def __torch_function__(
        self,
        function: Callable[..., Tensor],
        _: object,
        args: tuple[Tensor, ...] = (),
        kwargs: dict[str, float] | None = None,
    ) -> Tensor:
        if function is not nn.functional.dropout or not kwargs or kwargs["p"] == 0:
            return function(*args, **kwargs or {})
        if self.masks is not None:
            return args[0] * next(self.masks)
        self.shapes.append(tuple(args[0].shape))
        self.rate = kwargs["p"]
        return args[0]


class WithGivenMasks(nn.Module):
    """A peer's way to sample. It is spared the dropout of attention weights, so that it keeps its fused attention."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, x: Tensor, *masks: Tensor) -> Tensor:
        with GivenMasks(iter(masks)):
            return self.net(x)


class BatchWork(Work):
    """A row is one pass of the whole batch."""

    def arguments(self, batch: int) -> tuple[Tensor, ...]:
        _, *masks = super().arguments(batch)
        return torch.cat([self.x] * batch), *(mask.flatten(0, 1) for mask in masks)


def works_of(net: nn.Module, x: Tensor, batches: tuple[int, ...]) -> tuple[Work, Work]:
    """The passes with masks as inputs, and with no dropout at all."""
    with torch.no_grad(), GivenMasks(None) as noted:
        net.eval()(x)
    return BatchWork(WithGivenMasks(net), x, noted.shapes, noted.rate, PASSES, batches), BatchWork(
        net, x, [], 0, PASSES, batches
    )
