"""Prints what two unchanged clients of ONNX Runtime answer. Usage: clients.py ENGINE"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

ROOT = Path(__file__).resolve().parents[2]
FILES = ["README.md", "CMakeLists.txt", "tools/demo/sample.png", "tools/setup.sh", __file__]

sys.modules["onnxruntime"] = importlib.import_module(sys.argv[1])
identifier = importlib.import_module("magika").Magika()
reader = importlib.import_module("rapidocr_onnxruntime").RapidOCR()

page = Image.new("RGB", (640, 200), "white")
text = "Mortise and tenon\nInvoice 20471"
ImageDraw.Draw(page).text((30, 30), text, "black", ImageFont.load_default(44), spacing=30)
lines, _ = reader(np.asarray(page))
kinds = identifier.identify_paths([ROOT / name for name in FILES])

answers = {
    "texts": [line[1] for line in lines],
    "boxes": [line[0] for line in lines],
    "labels": [str(kind.output.label) for kind in kinds],
    "scores": [float(line[2]) for line in lines] + [kind.score for kind in kinds],
}
print(json.dumps(answers))
