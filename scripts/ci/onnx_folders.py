#!/usr/bin/env python3
"""Writes ONNX's test folders of single nodes, which its wheels no longer hold from release 1.23 on."""

import argparse
import warnings
from pathlib import Path

import onnx
from onnx import numpy_helper
from onnx.backend.test.case import node


def serialized(value: object, port: onnx.ValueInfoProto) -> bytes:
    convert = {
        "sequence_type": numpy_helper.from_list,
        "optional_type": numpy_helper.from_optional,
        "map_type": numpy_helper.from_dict,
    }.get(port.type.WhichOneof("value"), numpy_helper.from_array)
    message = value if isinstance(value, onnx.TensorProto) else convert(value, port.name)
    return bytes(message.SerializeToString())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    root = parser.parse_args().folder
    # Some cases overflow or divide by zero on purpose.
    warnings.simplefilter("ignore")
    for case in node.collect_testcases(None):
        graph = case.model.graph
        for number, (inputs, outputs) in enumerate(case.data_sets):
            folder = root / case.name / f"test_data_set_{number}"
            folder.mkdir(parents=True, exist_ok=True)
            for role, values, ports in (("input", inputs, graph.input), ("output", outputs, graph.output)):
                for place, value in enumerate(values):
                    (folder / f"{role}_{place}.pb").write_bytes(serialized(value, ports[place]))
        (root / case.name / "model.onnx").write_bytes(case.model.SerializeToString())


if __name__ == "__main__":
    main()
