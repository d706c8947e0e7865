#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/bench/sampling.hpp"
#include "ops/operation.hpp"
#include "tensor/json.hpp"

namespace tensorop {

enum class Verdict { faster, same, slower, too_noisy };

/// "faster", "too noisy".
std::string_view name_of(Verdict verdict);

/// Slower or faster only where the medians differ by more than `max_slowdown` and the spread of both sides.
/// No spread explains a factor of 3.
Verdict judge(const Timing& before, const Timing& now, double max_slowdown);

/// Reads "5%" or "0.05".
double parse_slowdown(const std::string& text);

/// The timings of an earlier `bench --json`.
class Baseline {
 public:
  static constexpr int version = 1;

  struct Entry {
    std::string name;
    std::string problem;  ///< Empty where the call is no longer valid.
    std::string api;
    std::string device_id;
    std::string device_name;
    bool hot = false;
    Timing timing;
  };

  /// Throws `bad_input`, which starts with `what`, where this is no such report.
  Baseline(const Json& report, std::string_view what);

  /// This problem's entry for the most similar device. One of another back end counts only if `any_backend`.
  [[nodiscard]] std::optional<Entry> find(const Operation& operation, const DeviceInfo& device,
                                          bool any_api) const;

  [[nodiscard]] std::vector<Entry> others_than(std::span<const Entry> found) const;

  [[nodiscard]] bool has(const Operation& operation) const;

 private:
  std::multimap<std::string, Entry> entries_;  // By problem.
};

}  // namespace tensorop
