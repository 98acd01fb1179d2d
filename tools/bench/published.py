"""ONNX files as their publishers ship them, with real inputs and ONNX Runtime's outputs."""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import tokenizers
from PIL import Image

import samples
from engines import open_onnxruntime
from testdir import MODEL_FILE, Array, Tensors

MINILM = "Xenova/all-MiniLM-L6-v2"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
KOKORO_PHASES = {
    "oscillator_phase": "/decoder/decoder/generator/m_source/l_sin_gen/Transpose_3_output_0",
    "spectrum_phase": "/decoder/decoder/generator/Where_1_output_0",
}

SENTENCE_BATCHES = [
    [
        "A mortise and tenon joint connects two pieces of wood at a right angle. The tenon is cut "
        "on the end of one piece, and fits into a hole of the same size in the other. It may be "
        "glued, pinned or wedged in place, and carpenters have trusted it for thousands of years."
    ],
    ["The cat sits outside.", "A man is playing the guitar on a street corner.", "Rain."],
]

# Two lines of text in scikit-image's scanned page: left, top, right, bottom.
TEXT_LINES = [(2, 8, 296, 36), (2, 46, 380, 68)]


def minilm(path: str, folder: Path) -> None:
    shutil.copyfile(samples.hub_file(MINILM, path), folder / MODEL_FILE)
    tokenizer = tokenizers.Tokenizer.from_file(str(samples.hub_file(MINILM, "tokenizer.json")))
    tokenizer.enable_padding()

    def encode(sentences: list[str]) -> Tensors:
        rows = tokenizer.encode_batch(sentences)
        return {
            "input_ids": np.array([row.ids for row in rows], np.int64),
            "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
            "token_type_ids": np.array([row.type_ids for row in rows], np.int64),
        }

    samples.record(folder, map(encode, SENTENCE_BATCHES))


def piper(folder: Path) -> None:
    voice = samples.hub_file(samples.PIPER_REPOSITORY, samples.PIPER_VOICE)
    shutil.copyfile(voice, folder / MODEL_FILE)
    samples.record(folder, map(samples.piper_inputs, samples.UTTERANCES))


def kokoro_inputs() -> Tensors:
    tokenizer = samples.hub_file(KOKORO, "tokenizer.json").read_text(encoding="utf-8")
    vocabulary = json.loads(tokenizer)["model"]["vocab"]
    return {
        "input_ids": np.array([[vocabulary[s] for s in f"${samples.UTTERANCES[1]}$"]], np.int64),
        # A random style stands in for a voice file; this seed gives a normal loudness.
        "style": np.random.default_rng(8).normal(0, 0.15, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }


def kokoro(folder: Path) -> None:
    shutil.copyfile(samples.hub_file(KOKORO, "onnx/model.onnx"), folder / MODEL_FILE)
    samples.record(folder, [kokoro_inputs()])


def kokoro_given_phase(folder: Path) -> None:
    """Kokoro with its two phase tensors given as inputs, so that all the rest can be compared.

    It takes the sine of thousands of radians, and the angle of spectrum bins that hold only
    rounding error. So its waveform moves by a third between ONNX Runtime's optimisation levels.
    """

    def declare(name: str) -> onnx.ValueInfoProto:
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, None, None])

    model = onnx.load(samples.hub_file(KOKORO, "onnx/model.onnx"))
    graph = model.graph
    graph.output.extend(map(declare, KOKORO_PHASES.values()))
    onnx.save(model, folder / MODEL_FILE)
    inputs = kokoro_inputs()
    computed = open_onnxruntime(folder / MODEL_FILE)(inputs)

    graph.output.pop()  # the oscillators' phase is itself stable, and stays an output
    for given, tensor in KOKORO_PHASES.items():
        graph.input.append(declare(given))
        inputs[given] = computed[tensor]
        for node in graph.node:
            node.input[:] = [given if name == tensor else name for name in node.input]
    onnx.save(model, folder / MODEL_FILE)
    samples.record(folder, [inputs])


def silero_calls(model: Path, audio: Array, rate: int) -> Iterator[Tensors]:
    """Streams audio in 32 ms windows, each with 4 ms of context and the previous state."""
    run = open_onnxruntime(model)
    window, context = rate * 32 // 1000, rate * 4 // 1000
    state = np.zeros((2, 1, 128), np.float32)
    for start in range(0, len(audio) - window - context, window):
        chunk = audio[None, start : start + context + window]
        call: Tensors = {"input": chunk, "state": state, "sr": np.array(rate, np.int64)}
        state = run(call)["stateN"]
        yield call


def silero_vad(folder: Path) -> None:
    model = folder / MODEL_FILE
    shutil.copyfile(samples.packaged_file("silero-vad", "silero_vad/data/silero_vad.onnx"), model)
    audio = samples.speech(samples.UTTERANCES[1])
    # The model has one branch for each sampling rate.
    wide = list(silero_calls(model, audio, samples.SPEECH_RATE))
    narrow = list(silero_calls(model, audio[::2], samples.SPEECH_RATE // 2))
    samples.record(folder, wide[::6] + narrow[::6])


def rapidocr(name: str, batches: Callable[[Image.Image], list[Array]], folder: Path) -> None:
    path = f"rapidocr_onnxruntime/models/{name}_infer.onnx"
    shutil.copyfile(samples.packaged_file("rapidocr-onnxruntime", path), folder / MODEL_FILE)
    page = Image.open(samples.photograph("page"))
    samples.record(folder, ({"x": batch * 2 - 1} for batch in batches(page)))


def whole_pages(page: Image.Image) -> list[Array]:
    return [samples.pixels([page], 768, 384), samples.pixels([page], 416, 224)]


def lines_both_ways_up(page: Image.Image) -> list[Array]:
    line = page.crop(TEXT_LINES[0])
    return [samples.pixels([line], 192, 48), samples.pixels([line, line.rotate(180)], 192, 48)]


def lines(page: Image.Image) -> list[Array]:
    crops = [page.crop(box) for box in TEXT_LINES]
    return [samples.pixels(crops[:1], 504, 48), samples.pixels(crops, 650, 48)]


def magika(folder: Path) -> None:
    model = samples.packaged_file("magika", "magika/models/standard_v3_3/model.onnx")
    shutil.copyfile(model, folder / MODEL_FILE)
    files = [
        samples.packaged_file("magika", "magika/magika.py"),
        samples.photograph("coffee"),
        model.with_name("config.min.json"),
    ]
    # The model reads the first and the last KiB of a file.
    contents = [path.read_bytes().strip() for path in files]
    features = np.array([list(data[:1024] + data[-1024:]) for data in contents], np.int32)
    samples.record(folder, [{"bytes": features[:1]}, {"bytes": features}])


RECIPES: dict[str, Callable[[Path], None]] = {
    "minilm": partial(minilm, "onnx/model.onnx"),
    "minilm_quantized": partial(minilm, "onnx/model_quantized.onnx"),
    "piper": piper,
    "kokoro": kokoro,
    "kokoro_given_phase": kokoro_given_phase,
    "silero_vad": silero_vad,
    "rapidocr_det": partial(rapidocr, "ch_PP-OCRv4_det", whole_pages),
    "rapidocr_cls": partial(rapidocr, "ch_ppocr_mobile_v2.0_cls", lines_both_ways_up),
    "rapidocr_rec": partial(rapidocr, "ch_PP-OCRv4_rec", lines),
    "magika": magika,
}
