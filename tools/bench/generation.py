"""Greedy text generation with a key-value cache, on any engine."""

import numpy as np

from engines import Runner
from testdir import Tensors

NEW_TOKENS = 50
TOKENS_FILE = "generated_tokens.json"


def next_call(inputs: Tensors, outputs: Tensors) -> Tensors:
    """Feeds the likeliest token back in, with each `present` output as its `past` input."""
    length = inputs["attention_mask"].shape[1]
    call: Tensors = {
        "input_ids": outputs["logits"][:, -1:].argmax(axis=-1),
        "attention_mask": np.ones((1, length + 1), np.int64),
        "position_ids": np.array([[length]], np.int64),
    }
    for name, array in outputs.items():
        if name.startswith("present"):
            call[name.replace("present", "past")] = array
    return call


def generate(run: Runner, prompt: Tensors) -> list[int]:
    tokens = []
    call = prompt
    for _ in range(NEW_TOKENS):
        call = next_call(call, run(call))
        tokens.append(int(call["input_ids"].item()))
    return tokens
