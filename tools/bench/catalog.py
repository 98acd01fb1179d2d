"""The names of the models that tests and benchmarks use, each with the module that makes it."""

SUITE = dict.fromkeys(
    [
        "resnet18",
        "resnet50",
        "mobilenet_v2",
        "efficientnet_b0",
        "vit_b_16",
        "minilm_l6",
        "bert_base",
        "whisper_tiny_encoder",
    ],
    "suite",
)

# Common architectures beside the suite, to show that its gains are general.
OTHERS = dict.fromkeys(
    [
        "densenet121",
        "convnext_tiny",
        "mobilenet_v3_large",
        "regnet_y_800mf",
        "shufflenet_v2_x1_0",
        "swin_t",
        "googlenet",
        "resnext50_32x4d",
        "mnasnet1_0",
        "squeezenet1_1",
        "distilbert",
        "albert_base",
        "electra_small",
    ],
    "suite",
)

PUBLISHED = dict.fromkeys(
    [
        "minilm",
        "minilm_quantized",
        "piper",
        "kokoro",
        "silero_vad",
        "rapidocr_det",
        "rapidocr_cls",
        "rapidocr_rec",
        "magika",
    ],
    "published",
)

EXPORTED = dict.fromkeys(
    [
        "resnet18",
        "resnet18_dynamo",
        "detr",
        "whisper_encoder",
        "whisper_decoder",
        "distilgpt2",
        "distilgpt2_dynamo",
    ],
    "exported",
)

QUANTIZED = dict.fromkeys(["resnet50_qdq", "resnet50_qdq_u8", "mobilenet_v2_qdq"], "quantized")

REAL = PUBLISHED | EXPORTED | QUANTIZED

# What else a test or a measurement needs.
EXTRAS = {"minilm_l6_thin": "suite", "kokoro_given_phase": "published", "photographs": "samples"}

COLLECTIONS = {"suite": SUITE, "others": OTHERS, "models": REAL, "extras": EXTRAS}
