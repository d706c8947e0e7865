#pragma once

// An operator that is a small graph of others. The graph gives it its checks, its lowering and its reference,
// and under --fuse it joins the model's own graph.

#include "ops/graph/graph.hpp"
#include "ops/params.hpp"

namespace tensorop {

/// What a recipe builds with.
struct Parts {
  using View = fusion::View;

  fusion::Graph& graph;
  const OperatorSchema& schema;
  const Params& params;
  std::vector<View> inputs;                 ///< One for each in the schema.
  std::size_t outputs = 1;                  ///< How many are wanted.
  std::vector<Precondition> preconditions;  ///< On those inputs, beyond what the operators ask of them.

  [[nodiscard]] bool has(std::size_t input) const { return !inputs[input].info.absent; }
  const View& operator[](std::size_t input) const { return inputs[input]; }
  /// The error for an input that is not as wanted.
  [[nodiscard]] Error refusal(std::size_t input, std::string_view wanted) const;
  /// Refuses an input that is given, and is not this.
  void require(std::size_t input, const TensorInfo& wanted) const;
  /// The shape of an input that must have so many axes. `meaning` names them.
  [[nodiscard]] Shape shape_of(std::size_t input, int rank, std::string_view meaning) const;
  /// Adds a precondition on an input of indices. `why` ends its message.
  void require_within(std::size_t input, std::int64_t least, std::int64_t most, std::string why);
  /// The parameters that another operator has too.
  [[nodiscard]] Json params_for(std::string_view op) const;

  View call(std::string_view op, std::vector<View> operands, const Json& given = Json::object()) {
    return graph.call(op, std::move(operands), given);
  }
  /// One number, of a tensor's type.
  View number(const View& like, double value) { return graph.filled({like.info.dtype, {}}, value); }
  /// The tensor itself if the addend is left out.
  View plus(const View& tensor, const View& addend) {
    return addend.info.absent ? tensor : call("add", {tensor, addend});
  }
  /// 0, 1, ... count - 1.
  View counting(DType type, std::int64_t count);
};

/// Gives the outputs, or more. Throws `bad_input` for a call that is not valid.
using Recipe = std::vector<fusion::View> (*)(Parts& parts);

struct Composition {
  Recipe recipe;
  const OperatorSchema& schema;
  Params params;
  std::size_t outputs = 1;

  /// Adds its operations to a graph, and returns its outputs.
  std::vector<fusion::View> add_to(fusion::Graph& graph, std::vector<fusion::View> inputs,
                                   std::vector<Precondition>* preconditions = nullptr) const;
};

/// Completes an operation from a recipe.
void compose(Recipe recipe, const Params& params, Operation& operation);
/// The same, as a schema's `define`.
inline auto composed(Recipe recipe) {
  return [recipe](const Params& params, Operation& operation) { compose(recipe, params, operation); };
}

/// Sets the reference of an operation from its grouped graph, whose last op reads its outputs.
void set_composed_reference(const std::shared_ptr<const fusion::Graph>& graph, Operation& operation);

}  // namespace tensorop
