#!/usr/bin/env python3
"""Holds tensorop against ONNX Runtime on seeded calls of the operators of the domain com.microsoft.

Each operator's calls are the nodes of one model. `test --expect` must pass all of ONNX Runtime's results,
and on the reference fail each one that is made 5% smaller (10% in f16).
Needs onnx, onnxruntime and ml_dtypes.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from runtime_calls import CALLS, Array, Call, Draw
from try_models import add_trial_flags, report, save


def graph_of(op: str, name: str, call: Call) -> tuple[onnx.GraphProto, dict[str, Array]]:
    names = ["" if tensor is None else f"{name}.in{i}" for i, tensor in enumerate(call.inputs)]
    outputs = [f"{name}.out{i}" if named else "" for i, named in enumerate(call.outputs)]
    domain = "" if op == "SimplifiedLayerNormalization" else "com.microsoft"
    graph = onnx.GraphProto(name=name, output=[onnx.ValueInfoProto(name=one) for one in outputs if one])
    if op == "MultiHeadAttention":
        # The type of its scores follows from nothing.
        graph.output[-1].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    inputs = {}
    for place, tensor in enumerate(call.inputs):
        if tensor is not None and place in call.constants:
            graph.initializer.append(numpy_helper.from_array(np.asarray(tensor), names[place]))
        elif tensor is not None:
            inputs[names[place]] = np.asarray(tensor)
            dtype = helper.np_dtype_to_tensor_dtype(tensor.dtype)
            graph.input.append(helper.make_tensor_value_info(names[place], dtype, tensor.shape))
    while not names[-1]:
        names.pop()
    graph.node.append(helper.make_node(op, names, outputs, name, domain=domain, **call.attributes))
    return graph, inputs


def model_of(graph: onnx.GraphProto) -> onnx.ModelProto:
    sets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=sets, ir_version=10)


def draw_model(op: str, arguments: argparse.Namespace) -> tuple[onnx.ModelProto, dict[str, Array]]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    whole = onnx.GraphProto()
    values: dict[str, Array] = {}
    for seed in range(arguments.seed, arguments.seed + arguments.calls):
        graph, inputs = graph_of(op, f"seed{seed}", CALLS[op](Draw(seed)))
        session = onnxruntime.InferenceSession(model_of(graph).SerializeToString(), options)
        values |= inputs | dict(
            zip([one.name for one in graph.output], session.run(None, inputs), strict=True)
        )
        whole.MergeFrom(graph)
    return model_of(whole), values


def spoiled(values: dict[str, Array]) -> dict[str, Array]:
    return values | {
        name: (value * (0.9 if value.itemsize == 2 else 0.95)).astype(value.dtype)
        for name, value in values.items()
        if name.endswith(".out0")
    }


def try_operator(op: str, folder: Path, arguments: argparse.Namespace) -> bool:
    model, values = draw_model(op, arguments)
    path = folder / f"{op}.onnx"
    onnx.save(model, path)
    dump = save(path.with_suffix(".npz"), values)
    faults = []
    for device in arguments.device or ["ref", "cl", "gles", "vk"]:
        cases = report(arguments.program, "test", path, "--expect", dump, "-d", device, *arguments.fuse)[
            "cases"
        ]
        faults += [
            f"{case['name']} on {device}: {case['message']}" for case in cases if case["status"] != "passed"
        ]
    marred = save(path.with_suffix(".spoiled.npz"), spoiled(values))
    for case in report(arguments.program, "test", path, "--expect", marred, "-d", "ref")["cases"]:
        if case["status"] == "passed" and values[f"{case['name']}.out0"].any():
            faults.append(f"{case['name']} passes although it is spoiled")
    print(f"{op}: {arguments.calls} calls, {len(faults)} faults", *faults[:4], sep="\n  ", flush=True)
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help=f"by default all: {', '.join(CALLS)}")
    parser.add_argument("--calls", type=int, default=40, help="of each operator")
    parser.add_argument("--keep", type=Path, help="a folder for the models and their dumps")
    add_trial_flags(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        held = [
            try_operator(op, arguments.keep or Path(temporary), arguments)
            for op in arguments.operators or CALLS
        ]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
