#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "families/map/problem.hpp"
#include "ops/operation.hpp"

namespace tensorop {

/// One of an operation's values, as the next step is to see it.
struct Lowered {
  ValueId id;
  TensorInfo info;

  [[nodiscard]] Lowered reshaped(Shape shape) const { return {id, {info.dtype, std::move(shape)}}; }
};

/// Lowers an operator to other operators and to problems, with temporaries between them.
class Composer {
 public:
  explicit Composer(Operation& operation) : operation_(operation) {}

  [[nodiscard]] Lowered input(int index) const {
    return {ValueId::input(index), operation_.inputs.at(index)};
  }
  Lowered temporary(const TensorInfo& info);

  void step(Problem problem, const std::vector<Lowered>& reads, const std::vector<Lowered>& writes);
  /// A problem that writes one new value.
  Lowered solve(Problem problem, const std::vector<Lowered>& reads, const TensorInfo& result);
  /// Another operator's first output. Its preconditions are not checked. `params` is a JSON object.
  Lowered call(std::string_view op, const std::vector<Lowered>& inputs, std::string_view params = "{}");
  Lowered call(const Operation& inner, const std::vector<Lowered>& inputs);
  /// All outputs of a lowering of `inner`. One that is preset must be given to an output, from an input.
  std::vector<Lowered> call_all(const Operation& inner, Lowering part, const std::vector<Lowered>& inputs);
  /// A formula of inputs that broadcast.
  Lowered map(std::string_view formula, const std::vector<Lowered>& inputs, DType result,
              const std::vector<Constant>& constants = {});

  // These add no step where the bytes would stay as they are.
  Lowered cast(const Lowered& value, DType type);
  Lowered filled(const TensorInfo& info, Bits element);
  Lowered strided(const Lowered& value, const Shape& extents, const Shape& strides, std::int64_t offset = 0);
  /// With `batch` as its leading axes, which broadcast to that. One whose leading axes are all 1 stays as it
  /// is.
  Lowered over_batch(const Lowered& value, const Shape& batch);
  Lowered transposed(const Lowered& value, const Shape& perm);

  /// Has the steps write a value to an output, or else copies it there. Returns it as later steps must read
  /// it.
  Lowered give(int output, const Lowered& value);
  /// Sets the operation's `lower`.
  void finish();

 private:
  Operation& operation_;
  Lowering lowering_;
  std::map<ValueId, Preset> presets_;  // By the temporary that stands for the output so far.
};

}  // namespace tensorop
