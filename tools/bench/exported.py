"""Pretrained PyTorch models, exported with either exporter, with ONNX Runtime's outputs."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torchvision
import transformers

import generation
import samples
from engines import open_onnxruntime
from testdir import MODEL_FILE, Tensors

WHISPER = "openai/whisper-tiny"
DISTILGPT2 = "distilbert/distilgpt2"
PROMPT = "In the morning, the old carpenter said that he"


@dataclass(frozen=True)
class Signature:
    example: Tensors
    symbolic_axes: dict[str, dict[int, str]]
    outputs: list[str]


class Wrapped(torch.nn.Module):
    """Gives a model the flat tensor arguments and results that exporters need."""

    def __init__(self, model: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.model, *inputs)


def export(model: Wrapped, signature: Signature, folder: Path, dynamo: bool) -> None:
    """The dynamo exporter keeps its defaults: its own opset, and weights in a second file."""
    axes = signature.symbolic_axes
    options: dict[str, Any] = {"dynamic_axes": axes, "opset_version": 17}
    if dynamo:
        options = {"dynamic_shapes": (tuple(axes[name] for name in signature.example),)}
    with torch.no_grad():
        torch.onnx.export(
            model.eval(),
            tuple(torch.from_numpy(array) for array in signature.example.values()),
            folder / MODEL_FILE,
            input_names=list(signature.example),
            output_names=signature.outputs,
            dynamo=dynamo,
            verbose=False,
            **options,
        )


def normalized(rgb: torch.Tensor) -> torch.Tensor:
    """ImageNet's statistics go into the model, which then takes RGB in 0..1."""
    mean = torch.tensor(timm.data.IMAGENET_DEFAULT_MEAN).view(3, 1, 1)
    deviation = torch.tensor(timm.data.IMAGENET_DEFAULT_STD).view(3, 1, 1)
    return (rgb - mean) / deviation


def resnet18(folder: Path, dynamo: bool) -> None:
    pretrained = timm.create_model("resnet18.a1_in1k", pretrained=True)
    model = Wrapped(pretrained, lambda net, image: net(normalized(image)))
    calls = [
        {"image": samples.photographs(names, 224, 224)}
        for names in (["coffee"], ["chelsea", "astronaut"])
    ]
    export(model, Signature(calls[1], {"image": {0: "batch"}}, ["logits"]), folder, dynamo)
    samples.record(folder, calls)
    shutil.copyfile(samples.photograph("coffee"), folder / "coffee.png")
    labels = torchvision.models.ResNet18_Weights.DEFAULT.meta["categories"]
    (folder / "labels.txt").write_text("\n".join(labels) + "\n")


def detr(folder: Path) -> None:
    def detect(net: torch.nn.Module, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = net(normalized(image))
        return found.logits, found.pred_boxes

    pretrained = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    calls = [
        {"image": samples.photographs(["coffee"], 600, 400)},
        {"image": samples.photographs(["chelsea"], 301, 200)},
    ]
    axes = {"image": {0: "batch", 2: "height", 3: "width"}}
    signature = Signature(calls[1], axes, ["logits", "boxes"])
    export(Wrapped(pretrained, detect), signature, folder, dynamo=False)
    samples.record(folder, calls)


def whisper_features() -> Tensors:
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(WHISPER)
    audio = samples.speech(samples.UTTERANCES[0])
    features = extractor(audio, sampling_rate=samples.SPEECH_RATE, return_tensors="np")
    return {"input_features": features.input_features}


def whisper_encoder(folder: Path) -> None:
    encoder = transformers.WhisperModel.from_pretrained(WHISPER).encoder
    model = Wrapped(encoder, lambda net, features: net(features).last_hidden_state)
    call = whisper_features()
    export(model, Signature(call, {"input_features": {}}, ["audio_states"]), folder, dynamo=True)
    samples.record(folder, [call])


def whisper_decoder(folder: Path) -> None:
    def decode(net: Any, tokens: torch.Tensor, audio_states: torch.Tensor) -> Any:
        # Without a mask, the decoder uses an op that cannot be exported.
        mask = torch.ones_like(tokens)
        states = net.model.decoder(tokens, mask, audio_states, use_cache=False)
        return net.proj_out(states.last_hidden_state)

    pretrained = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    tokenizer = transformers.WhisperTokenizer.from_pretrained(WHISPER)
    transcript = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|> The quick brown fox"
    ids = np.array([tokenizer.encode(transcript, add_special_tokens=False)], np.int64)
    with torch.no_grad():
        features = torch.from_numpy(whisper_features()["input_features"])
        states = pretrained.model.encoder(features).last_hidden_state.numpy()
    calls = [{"input_ids": tokens, "audio_states": states} for tokens in (ids, ids[:, :4])]
    signature = Signature(calls[0], {"input_ids": {1: "tokens"}}, ["logits"])
    export(Wrapped(pretrained, decode), signature, folder, dynamo=False)
    samples.record(folder, calls)


def predict_with_cache(
    net: Any, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
) -> tuple[torch.Tensor, ...]:
    cache = transformers.DynamicCache()
    for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
        cache.update(keys, values, layer)
    result = net(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
    present = [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]
    return result.logits, *present


def distilgpt2(folder: Path, dynamo: bool) -> None:
    pretrained = transformers.GPT2LMHeadModel.from_pretrained(DISTILGPT2)
    config = pretrained.config
    slots = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]
    ids = transformers.AutoTokenizer.from_pretrained(DISTILGPT2).encode(PROMPT)

    def prompt_after(past_tokens: int) -> Tensors:
        total = past_tokens + len(ids)
        shape = (1, config.n_head, past_tokens, config.n_embd // config.n_head)
        return {
            "input_ids": np.array([ids], np.int64),
            "attention_mask": np.ones((1, total), np.int64),
            "position_ids": np.arange(past_tokens, total, dtype=np.int64)[None],
        } | {f"past.{slot}": np.zeros(shape, np.float32) for slot in slots}

    axes = {
        "input_ids": {1: "tokens"},
        "attention_mask": {1: "total_tokens"},
        "position_ids": {1: "tokens"},
    } | {f"past.{slot}": {2: "past_tokens"} for slot in slots}
    # Exporters freeze sizes of 0 and 1, so the example has a past; the real prompt has none.
    signature = Signature(prompt_after(3), axes, ["logits"] + [f"present.{s}" for s in slots])
    export(Wrapped(pretrained, predict_with_cache), signature, folder, dynamo)

    run = open_onnxruntime(folder / MODEL_FILE)
    prompt = prompt_after(0)
    (folder / generation.TOKENS_FILE).write_text(json.dumps(generation.generate(run, prompt)))
    samples.record(folder, [prompt, generation.next_call(prompt, run(prompt))])


RECIPES: dict[str, Callable[[Path], None]] = {
    "resnet18": partial(resnet18, dynamo=False),
    "resnet18_dynamo": partial(resnet18, dynamo=True),
    "detr": detr,
    "whisper_encoder": whisper_encoder,
    "whisper_decoder": whisper_decoder,
    "distilgpt2": partial(distilgpt2, dynamo=False),
    "distilgpt2_dynamo": partial(distilgpt2, dynamo=True),
}
