#pragma once

// A fused group: a few operators as one operation. It goes by the name and the parameters of its main step,
// and one more parameter lists all its steps. So it is tuned, checked, saved and compiled like any operator.

#include <optional>

#include "families/copy/strided_view.hpp"
#include "ops/operation.hpp"
#include "ops/schema.hpp"

namespace tensorop {

inline constexpr const char* group_param = "fused";
inline constexpr std::size_t most_group_steps = 48;

struct GroupOperand {
  enum class Source { input, step, literal };

  Source source = Source::input;
  int index = 0;  ///< Of the group's input, or of an earlier step.
  TensorInfo info;
  std::optional<StridedView> view;  ///< Of an input whose elements are not all read in their order.
  Bits literal = 0;
};

struct GroupStep {
  Operation operation;
  std::shared_ptr<const Json> params;
  std::vector<GroupOperand> operands;
};

/// The first step may be any that `can_lead_group`. The others are element-wise, and all give equally many
/// elements. The last one's result is the group's.
struct Group {
  std::vector<GroupStep> steps;
  std::vector<TensorInfo> inputs;
  std::vector<bool> constant_inputs;

  /// Null where all steps are element-wise.
  [[nodiscard]] const GroupStep* head() const {
    return steps.front().operation.map ? nullptr : &steps.front();
  }
};

/// Whether its result can be had by ranges, and nothing but its steps make that.
bool can_lead_group(const Operation& operation);
/// Whether the kernel that ends it can apply an element-wise formula to its results.
bool takes_formula(const Operation& operation);
/// Whether its kernel reads an input where such a view has it, with no copy.
bool reads_in_place(const Operation& operation, int input, const StridedView& view,
                    std::int64_t source_elements);

/// The parameters that `configure` makes this group of, under the operator of step `main`.
Json group_params(const Group& group, std::size_t main);
Operation configure_group(const OperatorSchema& schema, const Json& params,
                          std::span<const TensorInfo> inputs);

// The parts of that.
void set_group_lowering(const Group& group, Operation& operation);
void set_group_reference(const Group& given, Operation& operation);

}  // namespace tensorop
