#pragma once

// Which of a model's nodes could compute in a narrower float type.

#include <unordered_set>

#include "editing/model_trace.hpp"

namespace tensorop {

using NodeSet = std::unordered_set<const Node*>;

struct NarrowForm {
  /// Which of the node's inputs and outputs then have the narrow type.
  std::vector<bool> inputs;
  std::vector<bool> outputs;
  bool only_moves = false;  ///< Whether it does no arithmetic.
};

/// Why a node with wide values has no narrow form.
enum class WhyWide { no_such_form, computes_shapes, not_run };

/// Whose rules say what forms there are.
enum class FormRules { tensorop, onnx };

class FloatForms {
 public:
  /// The trace must outlive this.
  FloatForms(const ModelTrace& trace, DType wide, DType narrow, FormRules rules);

  [[nodiscard]] const ModelTrace& trace() const { return *trace_; }
  [[nodiscard]] DType wide() const { return wide_; }
  [[nodiscard]] DType narrow() const { return narrow_; }
  [[nodiscard]] bool is_wide(Slot slot) const { return trace_->has_type(slot, wide_); }

  /// All the model's nodes, each after those that feed it.
  [[nodiscard]] const std::vector<const Node*>& nodes() const { return nodes_; }
  /// Null if it has none.
  [[nodiscard]] const NarrowForm* of(const Node& node) const;
  /// Nothing if it has a form, or needs none.
  [[nodiscard]] std::optional<WhyWide> why_wide(const Node& node) const;
  /// Whether an input may have either type, as that of a Shape or a Cast may.
  [[nodiscard]] bool takes_either(const Node& node, std::size_t input) const;

 private:
  [[nodiscard]] std::optional<NarrowForm> form_for(const Node& node, const Call& call) const;
  void classify(const Node& node, FormRules rules, std::unordered_set<Slot>& needed_exactly);

  const ModelTrace* trace_;
  DType wide_;
  DType narrow_;
  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, NarrowForm> forms_;
  std::unordered_map<const Node*, WhyWide> without_;
};

/// Whether the node's attributes say which type it makes: a Cast, or a ConstantOfShape.
bool names_its_type(const Node& node);

/// The same as `retyped`, but for bookkeeping too.
std::optional<Operation> narrow_operation(Call call, DType wide, DType narrow);

}  // namespace tensorop
