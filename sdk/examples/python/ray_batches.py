"""Classifies a folder of pictures with Ray Data. Usage: ray_batches.py MODEL PICTURES

The model takes RGB pictures of one size, from 0 to 1 and channels first. Every machine must be able
to read MODEL, which may be a URL, and PICTURES.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import ray.data

import tenon

Batch = dict[str, npt.NDArray[Any]]


class Classifier:
    def __init__(self, session: tenon.InferenceSession) -> None:
        self.session = session
        self.input_name = session.get_inputs()[0].name

    def __call__(self, batch: Batch) -> Batch:
        pixels = batch["image"].transpose(0, 3, 1, 2).astype(np.float32) / 255
        scores = self.session.run(None, {self.input_name: pixels})[0]
        return {"path": batch["path"], "label": scores.argmax(axis=1)}


def main(model: str, pictures: str) -> None:
    options = tenon.SessionOptions(intra_op_num_threads=1)  # Ray gives each actor one processor
    session = tenon.InferenceSession(model, options)
    size = tuple(session.get_inputs()[0].shape[2:])

    dataset = ray.data.read_images(pictures, size=size, mode="RGB", include_paths=True)
    # Only the model's location and the options travel. Each actor loads it once.
    labels = dataset.map_batches(
        Classifier,
        fn_constructor_args=[session],
        batch_size=32,
        num_cpus=1,
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=8),
    )
    for row in labels.iter_rows():
        print(Path(row["path"]).name, row["label"])


if __name__ == "__main__":
    main(*sys.argv[1:])
