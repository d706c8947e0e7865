#pragma once

#include "harness/cases/request.hpp"
#include "harness/execute/device_choice.hpp"
#include "harness/execute/job.hpp"

namespace tensorop {

/// One operator of a chain, when its turn has come.
struct ChainStep {
  const OpenRequest& request;
  std::size_t index = 0;
  bool is_last = true;
  std::optional<Value> before;  ///< Its first input, where the step before left it.

  /// How many of the inputs the request does not name.
  [[nodiscard]] int first_named() const { return index == 0 ? 0 : 1; }
  /// A tolerance that goes with goldens says nothing of the steps before them.
  [[nodiscard]] StatedTolerance share_of(const StatedTolerance& stated, bool has_goldens) const {
    return is_last || !has_goldens ? stated : StatedTolerance();
  }
  /// `before`, and the others in memory. Throws `bad_input` for values that the operator refuses.
  [[nodiscard]] std::vector<Value> load() const;
  [[nodiscard]] Job job(std::vector<Value> inputs, CheckOptions options) const;
};

/// Operators in a row, each of which takes the first output of the one before. A lone operator is a chain of
/// one step.
class Chain {
 public:
  /// Opens the steps from headers alone, up to one whose shape depends on the data; or past it with its upper
  /// bound.
  explicit Chain(const Request& request, bool with_upper_bounds = false);

  /// In a fused chain, a group is one step.
  [[nodiscard]] std::size_t size() const { return steps_.size(); }
  /// The first steps, or all.
  [[nodiscard]] std::span<const OpenRequest> opened() const { return opened_; }
  /// Null until the steps before it have run.
  [[nodiscard]] const OpenRequest* last() const {
    return opened_.size() == size() ? &opened_.back() : nullptr;
  }
  /// That a device can plan all the steps that are open. The chain must outlive it.
  [[nodiscard]] DeviceChoice::Demand demand() const;
  /// What the outputs of the last step, which is `last`, are expected to be.
  [[nodiscard]] std::vector<TensorSource> open_goldens(std::span<const std::string> texts,
                                                       const Operation& last) const;
  /// "2 add".
  [[nodiscard]] std::string name_of(const ChainStep& step) const;
  /// "step 2: ", or nothing for a lone operator.
  [[nodiscard]] std::string prefix(std::size_t index) const;

  /// Has `compute` give each step's outputs in turn, and names the step in an error. It may give none where
  /// the next step is open and needs no data.
  void walk(const std::function<std::vector<Value>(const ChainStep&)>& compute) const;

 private:
  [[nodiscard]] OpenRequest open(std::size_t index, const std::optional<TensorInfo>& before) const;

  void fuse();

  std::vector<Request> steps_;
  std::vector<std::size_t> numbers_;  // Of each step's first operator, as the user counts them.
  std::vector<OpenRequest> opened_;
};

}  // namespace tensorop
