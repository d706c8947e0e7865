#!/usr/bin/env python3
"""Holds tensorop against ONNX Runtime on a model from onnxruntime-genai's builder.

tensorop takes a prompt and two decoding steps, each from the archive of its step before. Its logits must
be ONNX Runtime's. The prompt and the last step then get the trials of try_models.py.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from real_models import Tensors
from try_models import SPOILED_BY, add_trial_flags, outputs_of, report, save, try_model

PROMPT = [1, 4093, 198, 1780, 314, 260, 3575, 282, 4649, 47, 2, 198]
# A kernel's fault is far below this, and the roundings of 30 layers are above it.
LEAST_DECIBELS = {"f32": 80, "f16": 25}


def runtime_steps(path: Path, heads: int, size: int) -> list[Tensors]:
    """The inputs and outputs of each step, with the likeliest word as the next input."""
    pasts = [port for port in onnxruntime.InferenceSession(path).get_inputs() if port.name.startswith("past")]
    dtype = np.float16 if "16" in pasts[0].type else np.float32
    cache: Tensors = {port.name: np.zeros((1, heads, 0, size), dtype) for port in pasts}
    words, steps = PROMPT, []
    for total in range(len(PROMPT), len(PROMPT) + 3):
        step = outputs_of(
            path, cache | {"input_ids": np.array([words]), "attention_mask": np.ones((1, total), np.int64)}
        )
        cache = {name: step[name.replace("past_key_values", "present")] for name in cache}
        words = [int(step["logits"][0, -1].argmax())]
        steps.append(step)
    return steps


def decibels(path: Path, steps: list[Tensors], flags: list[str], program: str) -> list[float]:
    past: list[object] = ["--dim", "past_sequence_length=0"]
    ratios = []
    for number, step in enumerate(steps):
        own = save(
            path.with_name("words.npz"), {name: step[name] for name in ("input_ids", "attention_mask")}
        )
        result = path.with_name(f"step{number}.npz")
        inputs = [f"{name}={own}:{name}" for name in ("input_ids", "attention_mask")]
        report(program, "run", path, *inputs, *past, "-o", result, *flags)
        past = ["--inputs", result, "--rename", "present.*=past_key_values.*"]
        ours, theirs = (values["logits"].astype(np.float64) for values in (np.load(result), step))
        ratios.append(float(10 * np.log10(np.sum(theirs**2) / np.sum((ours - theirs) ** 2))))
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the builder's output; dumps are written there too")
    add_trial_flags(parser)
    arguments = parser.parse_args()
    path = arguments.folder / "model.onnx"
    sizes = json.loads((arguments.folder / "genai_config.json").read_text())["model"]["decoder"]
    steps = runtime_steps(path, sizes["num_key_value_heads"], sizes["head_size"])
    dtype = "f16" if steps[0]["logits"].itemsize == 2 else "f32"
    # With an accuracy_level of 4, ONNX Runtime rounds what it multiplies to 8 bits.
    least = 15 if b"accuracy_level" in path.read_bytes() else LEAST_DECIBELS[dtype]
    held = True
    for device in arguments.device or ["ref", "cl", "gles", "vk"]:
        ratios = decibels(path, steps, ["-d", device, *arguments.fuse], arguments.program)
        print(f"three steps on {device}: logits at", *(f"{ratio:.0f}" for ratio in ratios), "dB", flush=True)
        held &= min(ratios) >= least
    for step in (steps[0], steps[-1]):
        inputs = {name: value for name, value in step.items() if not name.startswith(("present", "logits"))}
        held &= try_model(path, inputs, SPOILED_BY[dtype], arguments)
    sys.exit(not held)


if __name__ == "__main__":
    main()
