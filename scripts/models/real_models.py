"""Real networks as ONNX files with inputs for them, for try_models.py.

Weights come from the Hugging Face hub. Each maker imports what it needs, and a file that exists is kept.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch.nn import Module

Tensors = dict[str, NDArray[Any]]

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"


def download(repository: str, name: str) -> str:
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(repository, name))


def images(side: int, seed: int = 0, batch: int = 1) -> NDArray[np.float32]:
    """Smooth patches under some noise, which a network answers more as it does a photograph."""
    random = np.random.default_rng(seed)
    patches = random.normal(size=(batch, 3, side // 32, side // 32)).repeat(32, 2).repeat(32, 3)
    return (patches + 0.3 * random.normal(size=patches.shape)).astype(np.float32)


def resnet(depth: int) -> "Module":
    import torchvision
    from safetensors.torch import load_file

    network = getattr(torchvision.models, f"resnet{depth}")()
    network.load_state_dict(load_file(download(f"timm/resnet{depth}.a1_in1k", "model.safetensors")))
    return network.eval()


def export(network: "Module", sample: NDArray[np.float32], path: Path, **options: object) -> None:
    import torch

    torch.onnx.export(network, (torch.from_numpy(sample),), path, input_names=["x"], dynamo=False, **options)


def export_resnet(depth: int, path: Path) -> None:
    export(resnet(depth), images(224), path, output_names=["logits"], dynamic_axes={"x": {0: "batch"}})


def quantise_resnet(form: str, path: Path) -> None:
    from onnxruntime import quantization

    class Samples:
        def __init__(self) -> None:
            self.left = [{"x": images(224, seed)} for seed in range(4)]

        def get_next(self) -> Tensors | None:
            return self.left.pop() if self.left else None

    whole, _ = make("resnet18", path.parent)
    quantization.quantize_static(
        whole,
        path,
        Samples(),
        quant_format=quantization.QuantFormat[form],
        # For operators, ONNX Runtime 1.24 fails to rescale a channel whose weights are all but zero.
        per_channel=form == "QDQ",
        # Without VNNI, ONNX Runtime's products of full bytes saturate.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def keep_next_statistics(network: "Module") -> None:
    """Drawn weights need statistics to match, or the signal dies away."""
    import torch

    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0


def export_mobilenet(path: Path) -> None:
    import torch
    import torchvision

    torch.manual_seed(0)
    network = torchvision.models.mobilenet_v2()
    keep_next_statistics(network)
    with torch.no_grad():
        network.train()(torch.from_numpy(images(224, 1, 8)))
    export(network.eval(), images(224), path, output_names=["logits"])


def export_whole(network: "Module", samples: Tensors, output: str, path: Path) -> None:
    """The first output of a network from transformers, by the exporter that records each node's module."""
    import torch

    class First(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = network

        def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
            return self.model(**dict(zip(samples, inputs, strict=True)))[0]

    inputs = tuple(map(torch.from_numpy, samples.values()))
    torch.onnx.export(First().eval(), inputs, path, input_names=list(samples), output_names=[output])


def export_smollm(path: Path) -> None:
    from transformers import AutoModelForCausalLM

    network = AutoModelForCausalLM.from_pretrained(SMOLLM, dtype="float32", use_cache=False)
    export_whole(network, prompt(), "logits", path)


def prompt() -> Tensors:
    from transformers import AutoTokenizer

    text = "A GPU adds many numbers at once, and so the order of a sum decides how its last bits are rounded."
    tokens = AutoTokenizer.from_pretrained(SMOLLM)(text)
    return {name: np.array([value], np.int64) for name, value in tokens.items()}


def export_dinov2(path: Path) -> None:
    from transformers import AutoModel

    export_whole(AutoModel.from_pretrained("facebook/dinov2-small"), pixels(), "last_hidden_state", path)


def pixels() -> Tensors:
    return {"pixel_values": images(224)}


def export_whisper(path: Path) -> None:
    from transformers import WhisperModel

    export_whole(WhisperModel.from_pretrained(WHISPER).encoder, spectrogram(), "last_hidden_state", path)


def spectrogram() -> Tensors:
    """Of ten seconds of a rising tone in noise."""
    from transformers import WhisperFeatureExtractor

    time = np.arange(160000) / 16000
    sound = 0.3 * np.sin(2000 * time + 300 * time**2) + np.random.default_rng(0).normal(0, 0.02, time.shape)
    features = WhisperFeatureExtractor.from_pretrained(WHISPER)(sound, sampling_rate=16000)
    return {"input_features": np.array(features["input_features"], np.float32)}


def export_ssdlite(path: Path) -> None:
    import torch
    import torchvision

    torch.manual_seed(0)
    network = torchvision.models.detection.ssdlite320_mobilenet_v3_large(weights=None, weights_backbone=None)
    keep_next_statistics(network)
    with torch.no_grad():
        network.train().head(list(network.backbone(torch.from_numpy(images(320, 1, 8) / 2)).values()))
    export(network.eval(), photograph(), path, output_names=["boxes", "scores", "labels"])


def photograph() -> NDArray[np.float32]:
    return np.clip(images(320) / 4 + 0.5, 0, 1).astype(np.float32)


def fetch(repository: str, name: str) -> Callable[[Path], object]:
    return lambda path: shutil.copyfile(download(repository, name), path)


def optimise_minilm(path: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    whole, _ = make("minilm", path.parent)
    optimize_model(str(whole), "bert", num_heads=12, hidden_size=384, opt_level=0).save_model_to_file(
        str(path)
    )


def extend_minilm(path: Path) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(make("minilm-int8", path.parent)[0], options)


def minilm_in_4_bits(form: str, path: Path) -> None:
    import onnx
    from onnxruntime.quantization import QuantFormat
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.version_converter.convert_version(onnx.load(make("minilm", path.parent)[0]), 21)
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=False, quant_format=QuantFormat[form])
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))


def sentences() -> Tensors:
    tokens = np.random.default_rng(0).integers(1000, 20000, (2, 16))
    tokens[:, 0] = 101
    mask = (np.arange(16) < np.array([[16], [11]])).astype(np.int64)
    return {"input_ids": tokens * mask, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}


def paragraph() -> Tensors:
    tokens = np.random.default_rng(0).integers(1000, 20000, (1, 128))
    return {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }


def phonemes() -> Tensors:
    """The word "hello", with both kinds of noise at zero."""
    spoken = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 2]], np.int64)
    return {
        "input": spoken,
        "input_lengths": np.array([15], np.int64),
        "scales": np.array([0, 1, 0], np.float32),
    }


def utterance() -> Tensors:
    """The word "hello" for Kokoro, in a voice that is drawn."""
    return {
        "input_ids": np.array([[0, 50, 83, 54, 156, 57, 135, 0]], np.int64),
        "style": np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }


def image() -> Tensors:
    return {"x": images(224)}


MODELS: dict[str, tuple[Callable[[Path], object], Callable[[], Tensors]]] = {
    "resnet18": (lambda path: export_resnet(18, path), image),
    "resnet18-qdq": (lambda path: quantise_resnet("QDQ", path), image),
    "resnet18-qoperator": (lambda path: quantise_resnet("QOperator", path), image),
    "resnet50": (lambda path: export_resnet(50, path), image),
    "dinov2": (export_dinov2, pixels),
    "minilm": (fetch("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), sentences),
    "minilm-128": (fetch("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), paragraph),
    "minilm-int8": (fetch("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), sentences),
    "minilm-optimised": (optimise_minilm, sentences),
    "minilm-int8-extended": (extend_minilm, sentences),
    "minilm-nbits": (lambda path: minilm_in_4_bits("QOperator", path), sentences),
    "minilm-qdq": (lambda path: minilm_in_4_bits("QDQ", path), sentences),
    "piper": (fetch("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"), phonemes),
    "kokoro": (fetch("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"), utterance),
    "kokoro-quantized": (
        fetch("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"),
        utterance,
    ),
    "mobilenet": (export_mobilenet, image),
    "smollm": (export_smollm, prompt),
    "whisper": (export_whisper, spectrogram),
    "ssdlite": (export_ssdlite, lambda: {"x": photograph()}),
}


def make(name: str, folder: Path) -> tuple[Path, Tensors]:
    write, inputs = MODELS[name]
    path = folder / f"{name}.onnx"
    if not path.exists():
        write(path)
    return path, inputs()
