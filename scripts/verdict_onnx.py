"""Runs one of try_verdicts.py's calls in ONNX Runtime."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]

OPERATORS = {schema.name.lower(): schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
# ONNX takes these parameters as inputs, after so many that are left out.
AS_INPUTS = {"axes": 0, "sizes": 2}
# A runtime has kernels for only some of an operator's versions.
OPSETS = (24, 21, 18)


def model_of(op: str, params: dict[str, Any], inputs: list[Array], opset: int) -> bytes:
    attributes = dict(params)
    names = [f"x{i}" for i in range(len(inputs))]
    values = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in zip(names, inputs, strict=True)
    ]
    constants = []
    for name, skipped in (AS_INPUTS | ({"axis": 0} if op == "cum_sum" else {})).items():
        if name in attributes:
            constants.append(numpy_helper.from_array(np.array(attributes.pop(name), np.int64), name))
            names += [""] * skipped + [name]
    node = helper.make_node(OPERATORS[op.replace("_", "")], names, ["y"], **attributes)
    result = helper.make_tensor_value_info("y", values[0].type.tensor_type.elem_type, None)
    graph = helper.make_graph([node], op, values, [result], constants)
    return bytes(
        helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10
        ).SerializeToString()
    )


def run_in_onnx_runtime(op: str, params: dict[str, Any], inputs: list[Array]) -> Array | None:
    """None where it has no kernel."""
    onnxruntime.set_default_logger_severity(4)
    refusals = onnxruntime.capi.onnxruntime_pybind11_state
    for opset in OPSETS:
        try:
            session = onnxruntime.InferenceSession(model_of(op, params, inputs, opset))
        except (refusals.NotImplemented, refusals.InvalidGraph):
            continue
        result: Array = session.run(None, {f"x{i}": x for i, x in enumerate(inputs)})[0]
        return result
    return None
