#pragma once

#include <optional>

#include "ops/operation.hpp"
#include "runtime/value.hpp"

namespace tensorop {

/// The golden of each of an operation's first outputs, where it has one.
using Goldens = std::span<const std::optional<TensorReader>>;

/// What ONNX lets each runtime choose in one call's results: the order of an unsorted TopK, the cast of a
/// float that its integer cannot hold, and what GroupQueryAttention gives for the positions after a
/// sequence's end.
class OpenChoices {
 public:
  /// Nothing if the results on these inputs are all defined.
  static std::optional<OpenChoices> of(const Operation& operation, std::span<const Value> inputs);

  /// `theirs` with the reference's choices, and all else as it was. It has the output's type and elements, in
  /// any shape. TopK's indices must be in the order of their values, if `goldens` has those.
  [[nodiscard]] Tensor as_ours(int output, const Tensor& theirs, Goldens goldens = {}) const;
  /// The reference's output with other choices. One seed makes the same ones in all outputs.
  [[nodiscard]] Tensor another(const Tensor& ours, std::uint64_t seed) const;

 private:
  OpenChoices(Operation operation, Tensor input)
      : operation_(std::move(operation)), input_(std::move(input)) {}

  static std::optional<OpenChoices> of_cache(const Operation& operation, std::span<const Value> inputs);

  [[nodiscard]] bool is_cache() const { return !operands_.empty(); }
  [[nodiscard]] Tensor with_padding(const Shape& shape, const Tensor& own, const Tensor& padding) const;
  [[nodiscard]] bool is_order() const { return operation_.name == "top_k"; }
  [[nodiscard]] std::size_t axis() const;
  [[nodiscard]] bool is_undefined(std::int64_t index) const;
  [[nodiscard]] Tensor sorted_by(const Tensor& elements, const Tensor& keys, bool largest) const;
  [[nodiscard]] Tensor in_order(int output, const Tensor& theirs, Goldens goldens) const;
  [[nodiscard]] Tensor shuffled(const Tensor& ours, std::uint64_t seed) const;

  Operation operation_;
  Tensor input_;  // The one that says what is open.
  std::vector<Value> operands_;
};

}  // namespace tensorop
