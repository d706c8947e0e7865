#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "families/map/expr.hpp"
#include "plan/problem.hpp"

namespace tensorop {

/// Applies an expression to inputs that broadcast to the output's shape. Reads: inputs. Writes: output.
struct MapProblem {
  Expr expr;
  std::vector<TensorInfo> inputs;
  TensorInfo output;
};

/// Another problem, whose one result is the last input of a map, and has as many elements as the map's
/// output. Where the kernel can, it applies the formula before it stores anything. The map's steps round as
/// ever. Reads: the producer's, then the map's other inputs. Writes: output.
struct LinkedProblem {
  Problem producer;
  MapProblem map;
};

/// One row of the table of formulas, of the inputs and then the constants.
MapProblem map_problem(std::string_view formula, std::vector<TensorInfo> inputs, TensorInfo output,
                       std::span<const Constant> constants = {});

std::vector<Choice> choices(const MapProblem& problem, const Features& features);
void emit(const MapProblem& problem, const Choice& choice, Destination& to);
void add_stages(const MapProblem& problem, const Operands& operands, Sharder& sharder);

std::vector<Choice> choices(const LinkedProblem& problem, const Features& features);
void emit(const LinkedProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
