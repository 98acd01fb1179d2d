"""Models that keep their weights in a second file, in each format that can."""

import json

import numpy as np
import onnx

from plugins.webdnn.networks import Network, classifier
from support.onnx_models import parse_model

WEIGHTS = np.float32([1, 2, 3, 4])
# The model's file and the file that it names.
FILES = {
    "onnx": ("model.onnx", "weights.bin"),
    "package": ("graph.json", "weights.bin"),
    "webdnn": ("graph_fallback.json", "weight_fallback.bin"),
}


def external_model(location):
    """The bytes of a model whose output is the four floats in `location`."""
    model = parse_model("g () => (float[4] y) { y = Abs(w) }")
    weight = model.graph.initializer.add(name="w", data_type=onnx.TensorProto.FLOAT, dims=[4])
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=location)
    return model.SerializeToString()


def write_stored_model(kind, folder, tenon):
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "webdnn":
        return Network(classifier).convert(folder, "fallback", "raw")
    (folder / "model.onnx").write_bytes(external_model("weights.bin"))
    WEIGHTS.tofile(folder / "weights.bin")
    if kind == "package":
        assert tenon("convert", folder, folder / "package").returncode == 0
        folder /= "package"
    return folder


def name_weights(kind, folder, location):
    """Makes the model in the folder look for its weights under another name."""
    if kind == "onnx":
        (folder / "model.onnx").write_bytes(external_model(location))
    else:
        graph = json.loads((folder / "graph.json").read_text())
        graph["weights_file"]["path"] = location
        (folder / "graph.json").write_text(json.dumps(graph))
