#pragma once

// What an operator takes and gives. `ops`, the typing of `-p key=value` and error messages come from this.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/dtype.hpp"

namespace tensorop {

class Params;
struct Operation;

enum class ParamKind {
  integer,
  integers,  ///< A list; one number is a list of one, or stands for every axis where the help says so.
  real,      ///< Also "nan", "inf" and "-inf".
  reals,     ///< A list of finite numbers.
  type,      ///< A type's name, or its number in ONNX.
  flag,      ///< 0, 1, true or false.
  choice,
  text,
  element,  ///< A value of the data's own type, exact for 64-bit integers.
};

/// "integer", "list of integers".
std::string_view name_of(ParamKind kind);

struct ParamSchema {
  std::string name;
  ParamKind kind = ParamKind::integer;
  std::string default_value;  ///< The default, as it would follow `key=`. Empty where there is none.
  std::string help;
  bool required = false;
  std::vector<std::string> choices;
  std::string pytorch_note;  ///< Where PyTorch's default or meaning differs.
  /// Its place among an ONNX node's inputs, where ONNX has it as one; the tensors take the other places in
  /// order.
  int onnx_input = -1;

  [[nodiscard]] ParamSchema from_input(int place) const {
    ParamSchema placed = *this;
    placed.onnx_input = place;
    return placed;
  }
};

/// An input or an output. An optional input before a required one is left out as `none`.
struct TensorSchema {
  std::string name;
  std::string help;
  bool optional = false;
  bool repeats = false;  ///< Whether any number may follow. Only the last can.
};

/// A small valid call: `tensorop run OP INPUT... -p PARAM...`.
struct Example {
  /// rand: sources, in which "{T}" stands for any of the operator's types.
  std::vector<std::string> inputs;
  /// Each `key=value`, without shell quotes. "{T}" is as above, and "{U}" the unsigned type of its size.
  std::vector<std::string> params;

  [[nodiscard]] std::vector<std::string> inputs_for(DType type) const;
  [[nodiscard]] std::vector<std::string> params_for(DType type) const;
};

struct OperatorSchema {
  std::string name;
  std::string group;  ///< The heading that it is listed under.
  std::string summary;
  std::vector<TensorSchema> inputs;
  std::vector<TensorSchema> outputs;
  std::vector<ParamSchema> params;
  std::vector<DType> types;  ///< Of the data input; where there is none, of the output, as `dtype`.
  Example example;
  /// Validates what the fields above cannot, and completes an operation that has its name, its inputs and
  /// the right number of outputs.
  std::function<void(Params&, Operation&)> define;
  bool only_moves = false;  ///< Whether elements are never computed with, so that any device takes any type.
  int data_input = 0;       ///< The input whose types are listed.
  bool takes_narrow = false;    ///< Whether an input may have a narrow type although `types` has none.
  bool matrix_product = false;  ///< Whether the work is a GEMM, implicit or not.
};

}  // namespace tensorop
