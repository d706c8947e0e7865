"""Runs one of try_verdicts.py's calls in ONNX Runtime."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]

SCHEMAS = {schema.name.lower(): schema for schema in onnx.defs.get_all_schemas() if not schema.domain}
TYPES = {"f32": np.float32, "f16": np.float16}
# A runtime has kernels for only some of an operator's versions.
OPSETS = (26, 24, 21, 18)


def model_of(op: str, params: dict[str, Any], inputs: list[Array], dtype: str, opset: int) -> bytes:
    schema = SCHEMAS[op.replace("_", "")]
    attributes = dict(params)
    if "output_datatype" in schema.attributes:
        attributes["output_datatype"] = helper.np_dtype_to_tensor_dtype(np.dtype(TYPES[dtype]))
    names = [f"x{i}" for i in range(len(inputs))]
    values = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in zip(names, inputs, strict=True)
    ]
    # ONNX takes some parameters as inputs.
    constants = []
    for place, formal in enumerate(schema.inputs):
        name = formal.name.lower()
        if name in attributes:
            value = np.array(attributes.pop(name), ndmin=name == "k")
            constants.append(
                numpy_helper.from_array(value.astype(TYPES[dtype]) if value.dtype == float else value, name)
            )
            names += [""] * (place - len(names))
            names.insert(place, name)
    outputs = [f"y{i}" for i in range(max(schema.min_output, 1))]
    node = helper.make_node(schema.name, names, outputs, **attributes)
    graph = helper.make_graph([node], op, values, [helper.make_empty_tensor_value_info("y0")], constants)
    return bytes(
        helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10
        ).SerializeToString()
    )


def run_in_onnx_runtime(op: str, params: dict[str, Any], inputs: list[Array], dtype: str) -> Array | None:
    """None where it has no kernel."""
    onnxruntime.set_default_logger_severity(4)
    refusals = onnxruntime.capi.onnxruntime_pybind11_state
    for opset in OPSETS:
        try:
            session = onnxruntime.InferenceSession(model_of(op, params, inputs, dtype, opset))
            result: Array = session.run(None, {f"x{i}": x for i, x in enumerate(inputs)})[0]
        except (refusals.NotImplemented, refusals.InvalidGraph):
            continue
        except (refusals.Fail, refusals.RuntimeException) as error:
            # Some kernels refuse f16 only once they have been chosen.
            if "float16" in str(error).lower():
                continue
            raise
        return result
    return None
