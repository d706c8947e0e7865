#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// A number that a formula takes beside its inputs.
struct Constant {
  DType dtype = DType::f32;
  Bits bits = 0;
};

/// Applies a formula to inputs that broadcast to the output's shape. Reads: inputs. Writes: output.
struct MapProblem {
  std::string formula;  ///< A name in the table of formulas.
  std::vector<TensorInfo> inputs;
  TensorInfo output;
  std::vector<Constant> constants;  ///< At most two.
};

std::vector<Choice> choices(const MapProblem& problem, const Limits& limits);
void emit(const MapProblem& problem, const Choice& choice, Destination& to);
void add_stages(const MapProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop
