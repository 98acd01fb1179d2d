"""Trains the demo classifier on pictures of shapes that it draws itself.

Writes shapes.onnx, labels.txt and sample.png beside this file. Needs the packages in
tools/requirements-full.txt, and takes a few minutes on one core.
"""

from pathlib import Path

import numpy as np
import numpy.typing as npt
import torch
from PIL import Image, ImageDraw
from torch import nn

Points = npt.NDArray[np.complex128]

HERE = Path(__file__).resolve().parent
SIZE = 48
TRAINING_PICTURES = 20_000
HELD_OUT_PICTURES = 4_000
EPOCHS = 8
BATCH = 64
SAMPLE_LABEL = "star"
SAMPLE_SIZE = 128


def regular(corners: int) -> Points:
    return np.exp(2j * np.pi * np.arange(corners) / corners)


def heart() -> Points:
    t = np.linspace(0, 2 * np.pi, 48)
    height = 13 * np.cos(t) - 5 * np.cos(2 * t) - 2 * np.cos(3 * t) - np.cos(4 * t)
    return np.asarray((16 * np.sin(t) ** 3 + 1j * height) / 17, np.complex128)


# Outlines in the complex plane, of about unit radius.
OUTLINES: dict[str, Points] = {
    "circle": regular(48),
    "triangle": regular(3),
    "square": regular(4),
    "star": regular(10) * np.tile([1, 0.42], 5),
    "cross": np.outer(regular(4), [1 - 0.3j, 1 + 0.3j, 0.3 + 0.3j]).ravel(),
    "ring": np.concatenate([regular(48), [1, 0.6], 0.6 * regular(48)[::-1], [0.6]]),
    "heart": heart(),
    "arrow": np.array(
        [1, 0.2 + 0.7j, 0.2 + 0.25j, -1 + 0.25j, -1 - 0.25j, 0.2 - 0.25j, 0.2 - 0.7j]
    ),
}


def draw(label: str, random: np.random.Generator, size: int = SIZE) -> Image.Image:
    """One shape in a random pose and colour, over stray lines and under noise."""
    canvas = 2 * size  # drawn large and reduced, for smooth edges
    background, colour = random.integers(0, 256, (2, 3))
    while np.abs(colour - background).sum() < 150:
        colour = random.integers(0, 256, 3)
    picture = Image.new("RGB", (canvas, canvas), tuple(background.tolist()))
    pen = ImageDraw.Draw(picture)
    for _ in range(random.integers(4)):
        ink = tuple(random.integers(0, 256, 3).tolist())
        pen.line(random.uniform(0, canvas, 4).tolist(), fill=ink, width=canvas // 48)

    radius = random.uniform(0.22, 0.45) * canvas
    centre = complex(*random.uniform(radius, canvas - radius, 2))
    points = centre + radius * np.exp(2j * np.pi * random.random()) * OUTLINES[label]
    pen.polygon([(point.real, point.imag) for point in points], fill=tuple(colour.tolist()))

    noise = random.normal(0, random.uniform(0, 16), (size, size, 3))
    noisy = np.asarray(picture.reduce(2)) + noise
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def data_set(count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Pictures as RGB planes in 0..1, and their classes."""
    random = np.random.default_rng(seed)
    labels = list(OUTLINES)
    classes = random.integers(len(labels), size=count)
    pictures = np.stack([np.asarray(draw(labels[index], random)) for index in classes])
    return torch.from_numpy(pictures).permute(0, 3, 1, 2) / 255, torch.from_numpy(classes)


def network() -> nn.Module:
    layers: list[nn.Module] = []
    channels = 3
    for width, stride in [(16, 2), (32, 2), (32, 1), (64, 2), (64, 1)]:
        layers.append(nn.Conv2d(channels, width, 3, stride, padding=1, bias=False))
        layers += [nn.BatchNorm2d(width), nn.ReLU()]
        channels = width
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, len(OUTLINES))]
    return nn.Sequential(*layers)


def train(model: nn.Module) -> None:
    pictures, classes = data_set(TRAINING_PICTURES, seed=1)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    steps = EPOCHS * -(-TRAINING_PICTURES // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=steps)
    for epoch in range(EPOCHS):
        for batch in torch.randperm(TRAINING_PICTURES).split(BATCH):
            loss = nn.functional.cross_entropy(model(pictures[batch]), classes[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch + 1}: last loss {loss.item():.4f}", flush=True)


def held_out_accuracy(model: nn.Module) -> float:
    pictures, classes = data_set(HELD_OUT_PICTURES, seed=2)
    with torch.no_grad():
        return float((model(pictures).argmax(dim=1) == classes).float().mean())


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = network()
    train(model)
    classifier = nn.Sequential(model, nn.Softmax(dim=1)).eval()
    print(f"accuracy on {HELD_OUT_PICTURES} held-out pictures: {held_out_accuracy(classifier):.2%}")
    torch.onnx.export(
        classifier,
        (torch.zeros(1, 3, SIZE, SIZE),),
        HERE / "shapes.onnx",
        input_names=["image"],
        output_names=["probabilities"],
        dynamic_axes={"image": {0: "batch"}, "probabilities": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    (HERE / "labels.txt").write_text("\n".join(OUTLINES) + "\n")
    draw(SAMPLE_LABEL, np.random.default_rng(3), SAMPLE_SIZE).save(HERE / "sample.png")


if __name__ == "__main__":
    main()
