"""Hugging Face's models as they are loaded: one small pretrained one, and others with random weights."""

import pytest
import torch
import transformers
from oracle import check_passes, distance, evaluated
from torch import nn

import mcdrop

TEXTS = ["A joy.", "I could not stay awake through the second half of it.", "Fine"]


def test_a_pretrained_encoder_takes_any_length_and_padding(tmp_path):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model, tokenizer = transformers.AutoModel.from_pretrained(name), transformers.AutoTokenizer.from_pretrained(name)
    mcdrop.from_torch(model, tokenizer(TEXTS[:1], return_tensors="pt")).save(tmp_path / "net.safetensors")
    net = mcdrop.load(tmp_path / "net.safetensors")
    for output in ("last_hidden_state", "pooler_output"):
        check_passes(net, model, tokenizer(TEXTS, padding=True, return_tensors="pt"), [nn.Module], output)
    assert distance(net(tokenizer(TEXTS[2:])), evaluated(model, tokenizer(TEXTS[2:], return_tensors="pt"))) < 1e-4


SMALL = {"vocab_size": 30, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "pad_token_id": 0}
MODELS = {
    "bert": transformers.AutoModelForTokenClassification,
    "distilbert": transformers.AutoModelForSequenceClassification,
    "roberta": transformers.AutoModelForQuestionAnswering,
    "gpt2": transformers.AutoModelForSequenceClassification,
}


def batch(*lengths):
    mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).long()
    return {"input_ids": torch.randint(1, 30, mask.shape) * mask, "attention_mask": mask}


@pytest.mark.parametrize("name", MODELS)
def test_models_of_text(name):
    model = MODELS[name].from_config(transformers.AutoConfig.for_model(name, initializer_range=0.3, **SMALL))
    check_passes(mcdrop.from_torch(model, batch(5)), model, batch(3, 9), [nn.Module])


def test_detr_with_its_learned_queries():
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1], out_features=["stage2"])
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    config = transformers.DetrConfig(backbone_config=backbone, num_queries=5, init_std=0.3, **sizes)
    model = transformers.DetrForObjectDetection(config)
    net = mcdrop.from_torch(
        model, {"pixel_values": torch.randn(1, 3, 32, 32), "pixel_mask": torch.ones(1, 32, 32).long()}
    )
    x = {"pixel_values": torch.randn(2, 3, 40, 56), "pixel_mask": (torch.arange(56) < 41).expand(2, 40, -1).long()}
    for output in ("logits", "pred_boxes"):
        check_passes(net, model, x, [nn.Module], output)
