"""Whole networks in f16, with drawn weights, for compare_networks.py."""

from collections.abc import Callable

import torch
import torchvision

Builder = Callable[[str], tuple[torch.nn.Module, torch.Tensor]]


def vision(name: str, batch: int) -> Builder:
    def build(device: str) -> tuple[torch.nn.Module, torch.Tensor]:
        network = torchvision.models.get_model(name).to(device)
        norms = [layer for layer in network.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
        # Statistics that match the weights keep the activations within f16's range.
        for layer in norms:
            layer.momentum = None
        if norms:
            network(torch.randn(8, 3, 224, 224, device=device))
        return network.half().eval(), torch.randn(batch, 3, 224, 224, device=device).half()

    return build


class LastHiddenState(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.network(tokens, attention_mask=tokens != 0)[0]


def text(kind: str, batch: int, length: int, **settings: int) -> Builder:
    def build(device: str) -> tuple[torch.nn.Module, torch.Tensor]:
        import transformers

        config = transformers.AutoConfig.for_model(kind, use_cache=False, **settings)
        network = LastHiddenState(transformers.AutoModel.from_config(config))
        return network.to(device).half().eval(), torch.randint(1, 30000, (batch, length), device=device)

    return build


def decoder(kind: str, length: int, width: int, inner: int, layers: int, heads: tuple[int, int]) -> Builder:
    return text(
        kind,
        1,
        length,
        hidden_size=width,
        intermediate_size=inner,
        num_hidden_layers=layers,
        num_attention_heads=heads[0],
        num_key_value_heads=heads[1],
        vocab_size=49152,
    )


# The kernels and the patterns were made with the first set in view.
SETS: dict[str, dict[str, Builder]] = {
    "first": {
        "resnet50-b1": vision("resnet50", 1),
        "resnet50-b64": vision("resnet50", 64),
        "mobilenet2-b1": vision("mobilenet_v2", 1),
        "mobilenet2-b64": vision("mobilenet_v2", 64),
        "vit-b1": vision("vit_b_16", 1),
        "vit-b32": vision("vit_b_16", 32),
        "bert-b1": text("bert", 1, 128),
        "bert-b32": text("bert", 32, 384),
        "smollm-prefill": decoder("llama", 512, 576, 1536, 30, (9, 3)),
    },
    "second": {
        "efficientnet-b16": vision("efficientnet_b0", 16),
        "convnext-b8": vision("convnext_tiny", 8),
        "resnext50-b16": vision("resnext50_32x4d", 16),
        "vgg16-b8": vision("vgg16", 8),
        "googlenet-b4": vision("googlenet", 4),
        "gpt2-b4": text("gpt2", 4, 256),
        "qwen2-prefill": decoder("qwen2", 256, 896, 4864, 12, (14, 2)),
    },
}
NETWORKS = SETS["first"] | SETS["second"]
