#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "runtime/driver.hpp"

namespace tensorop {

/// A plan on numbered values.
struct ReplayCall {
  std::shared_ptr<const CompiledPlan> plan;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::map<int, int>
      shared;  ///< Outputs that are written into the buffer of an input from outside, by number.
};

/// What a replay's calls read and write, by those numbers.
struct ReplayValue {
  TensorInfo info;
  bool constant = false;
  std::optional<Value> value;
};

/// Several plans as one submission. What reads only constants runs once, and the values between the launches
/// have fixed places in a few arenas.
class Replay {
 public:
  /// Uploads the constants, which `values` has, and does what is done once. Of what the calls write, only the
  /// `kept` values can be had after a run.
  Replay(Driver& driver, std::vector<ReplayCall> calls, std::span<const ReplayValue> values,
         const std::set<int>& kept);

  /// Takes what it reads from `values`, launches everything, waits, and puts the kept values there.
  KernelTime run(std::span<ReplayValue> values, bool hold);

 private:
  struct Bound {
    const CompiledPlan* plan = nullptr;
    std::size_t launch = 0;
    Arguments arguments;
    std::vector<std::size_t> places;  // In `buffers_`.
  };
  struct Places;

  void add_call(const ReplayCall& call, std::span<const ReplayValue> values, Places& places);
  void prefetch_constants(const Places& places);
  std::size_t hold(std::shared_ptr<DeviceTensor> tensor);

  Driver* driver_;
  std::vector<ReplayCall> calls_;
  std::vector<Bound> launches_;
  std::vector<Buffer*> buffers_;
  std::map<int, std::size_t> given_;  // The places of the values that come from outside.
  std::map<int, std::shared_ptr<DeviceTensor>> kept_;
  std::map<int, int> shared_;  // As in ReplayCall.
  std::vector<std::shared_ptr<DeviceTensor>> held_;
};

}  // namespace tensorop
