"""The suite and the other architectures, with seeded random weights and PyTorch's outputs.

Nothing is downloaded. Batch and sequence length stay symbolic. Data set 0 is the one that the
benchmark times; the others have different shapes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torchvision
import transformers

from catalog import OTHERS
from testdir import MODEL_FILE, DataSet, relative_l2, write_data_set

Inputs = dict[str, torch.Tensor]

IMAGE_SIZE = 224
PADDING_TOKENS = 9


@dataclass(frozen=True)
class Subject:
    model: torch.nn.Module
    calls: list[Inputs]
    symbolic_axes: dict[int, str]


class FirstOutput(torch.nn.Module):
    """Keeps only a model's first output."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> Any:
        result = self.model(*inputs)
        return next(iter(result.values())) if isinstance(result, dict) else result


def roughen(model: torch.nn.Module) -> torch.nn.Module:
    """Moves biases and gains off their initial 0 and 1, where they would hide mistakes."""
    for parameter in model.parameters():
        if parameter.numel() == max(parameter.shape):
            parameter.add_(0.1 * torch.randn_like(parameter))
    return model


def images(batch: int) -> torch.Tensor:
    return torch.randn(batch, 3, IMAGE_SIZE, IMAGE_SIZE)


def vision(name: str, batches: list[int]) -> Subject:
    model = roughen(torchvision.models.get_model(name, weights=None))
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
        elif isinstance(module, torch.nn.Linear) and not module.weight.any():
            torch.nn.init.normal_(module.weight, std=0.02)
    # One training-mode pass sets BatchNorm statistics; without it activations vanish.
    model.train()(images(4))
    return Subject(model, [{"x": images(batch)} for batch in batches], {0: "batch"})


def sentences(vocabulary: int, batch: int, tokens: int) -> Inputs:
    """Random token ids. Each row has more padding than the one before it."""
    lengths = (tokens - PADDING_TOKENS * torch.arange(1, batch + 1)).clamp(min=1)
    return {
        "input_ids": torch.randint(vocabulary, (batch, tokens)),
        "attention_mask": (torch.arange(tokens) < lengths[:, None]).long(),
    }


def bert(shapes: list[tuple[int, int]], **sizes: int) -> Subject:
    return text_encoder(transformers.BertConfig(**sizes), shapes)


def text_encoder(config: transformers.PretrainedConfig, shapes: list[tuple[int, int]]) -> Subject:
    model = roughen(transformers.AutoModel.from_config(config, attn_implementation="eager"))
    calls = [sentences(config.vocab_size, batch, tokens) for batch, tokens in shapes]
    return Subject(model, calls, {0: "batch", 1: "tokens"})


def whisper_encoder(batches: list[int]) -> Subject:
    config = transformers.WhisperConfig()  # the defaults are whisper-tiny's sizes
    model = roughen(transformers.AutoModel.from_config(config, attn_implementation="eager").encoder)
    calls = [{"input_features": torch.randn(batch, 80, 3000)} for batch in batches]
    return Subject(model, calls, {0: "batch"})


@torch.no_grad()
def export(build: Callable[[], Subject], folder: Path) -> None:
    torch.manual_seed(0)
    torch.backends.mha.set_fastpath_enabled(False)  # the fused attention op has no ONNX export
    subject = build()
    model = FirstOutput(subject.model).eval()
    example = subject.calls[0]
    torch.onnx.export(
        model,
        tuple(example.values()),
        folder / MODEL_FILE,
        input_names=list(example),
        output_names=["y"],
        dynamic_axes=dict.fromkeys(example, subject.symbolic_axes),
        opset_version=17,
        dynamo=False,
    )
    for index, call in enumerate(subject.calls):
        inputs = {name: tensor.numpy() for name, tensor in call.items()}
        write_data_set(folder, index, DataSet(inputs, {"y": model(*call.values()).numpy()}))


ARCHITECTURES: dict[str, Callable[[], Subject]] = {
    "resnet18": lambda: vision("resnet18", batches=[1, 3, 2]),
    "resnet50": lambda: vision("resnet50", batches=[1, 2]),
    "mobilenet_v2": lambda: vision("mobilenet_v2", batches=[1, 5, 2]),
    "efficientnet_b0": lambda: vision("efficientnet_b0", batches=[1, 3, 2]),
    "vit_b_16": lambda: vision("vit_b_16", batches=[1, 2]),
    "minilm_l6": lambda: bert(
        [(1, 128), (3, 37), (1, 1), (2, 200), (1, 13)],
        hidden_size=384,
        num_hidden_layers=6,
        num_attention_heads=12,
        intermediate_size=1536,
    ),
    # The graph of minilm_l6 with narrow layers, to run thousands of shapes in little time.
    "minilm_l6_thin": lambda: bert(
        [(1, 128)], hidden_size=32, num_hidden_layers=6, num_attention_heads=2, intermediate_size=64
    ),
    "bert_base": lambda: bert([(1, 128), (2, 31), (1, 77)]),
    "whisper_tiny_encoder": lambda: whisper_encoder(batches=[1, 2]),
    "distilbert": lambda: text_encoder(transformers.DistilBertConfig(), [(1, 128), (2, 31)]),
    "albert_base": lambda: text_encoder(
        transformers.AlbertConfig(hidden_size=768, num_attention_heads=12, intermediate_size=3072),
        [(1, 128), (2, 31)],
    ),
    "electra_small": lambda: text_encoder(transformers.ElectraConfig(), [(1, 128), (2, 31)]),
}
for _name in OTHERS.keys() - ARCHITECTURES.keys():
    ARCHITECTURES[_name] = partial(vision, _name, batches=[1, 2])


@torch.no_grad()
def bf16_error(name: str) -> float:
    """How far PyTorch's own result moves on data set 0 when its products are in bfloat16."""
    torch.manual_seed(0)
    subject = ARCHITECTURES[name]()
    model = FirstOutput(subject.model).eval()
    exact = model(*subject.calls[0].values())
    with torch.autocast("cpu", torch.bfloat16):
        rounded = model(*subject.calls[0].values())
    return relative_l2(rounded.float().numpy(), exact.numpy())


RECIPES = {name: partial(export, build) for name, build in ARCHITECTURES.items()}
