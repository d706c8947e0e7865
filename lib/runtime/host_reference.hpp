#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "io/files/mapped_tensors.hpp"
#include "ops/operation.hpp"
#include "runtime/phases.hpp"
#include "runtime/value.hpp"

namespace tensorop {

/// The reference's answers for one operation on inputs that do not change: on all cores, and a block at a
/// time.
class HostReference {
 public:
  /// `max_memory` is as --max-memory gives it.
  HostReference(Operation operation, std::vector<Value> inputs, std::int64_t max_memory = INT64_MAX);

  [[nodiscard]] const Operation& operation() const { return operation_; }
  [[nodiscard]] std::span<const Value> inputs() const { return values_; }

  /// The inputs, whole. Those that are too large to hold are mapped from files.
  std::span<const Tensor> load_inputs();

  /// The operation's, but for an extent that follows from the inputs' values.
  const TensorInfo& info(int output);

  /// How many elements of an output to ask for at a time.
  [[nodiscard]] std::int64_t block() const;

  /// Hands `use` the answer for `range`, in parts and from several threads.
  void for_each_part(int output, Range range,
                     const std::function<void(Range, const reference::Answer&)>& use);

  /// As a tensor of one axis.
  Tensor read(int output, Range range);
  void write(int output, Store& store, const ProgressReport& progress = {});

 private:
  std::span<const Tensor> reference_inputs();
  std::span<const reference::Answer> whole_outputs();

  Operation operation_;
  std::vector<Value> values_;
  std::int64_t block_memory_;
  std::unique_ptr<MappedTensors> mapped_;
  std::vector<Tensor> inputs_;
  std::optional<std::vector<Tensor>> reference_inputs_;
  std::vector<reference::Answer> whole_outputs_;
  struct Notes;
  std::shared_ptr<Notes> notes_;
};

/// The reference's answer for a whole output.
Tensor reference_output(const Operation& operation, std::span<const Tensor> inputs, int output);

}  // namespace tensorop
