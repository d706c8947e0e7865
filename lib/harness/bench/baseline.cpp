#include "harness/bench/baseline.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/cases/stored_problem.hpp"
#include "io/text/json_text.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

std::optional<Baseline::Entry> entry_of(const Json& row) {
  constexpr double microsecond = 1e-6;
  if (row.at("median_us").is_null()) return std::nullopt;
  const double median = row.at("median_us").get<double>();
  if (median <= 0) return std::nullopt;
  const Json device = row.value("device", Json::object());
  return Baseline::Entry{.name = row.value("name", row.at("op").get<std::string>()),
                         .problem = stored_problem_key(row).value_or(""),
                         .api = device.value("backend", ""),
                         .device_id = device.value("id", ""),
                         .device_name = device.value("name", ""),
                         .hot = row.value("hot", false),
                         .timing = {.median = median * microsecond,
                                    .min = std::min(row.value("min_us", median), median) * microsecond,
                                    .noise = std::max(row.value("noise", 0.0), 0.0),
                                    .other_load = row.value("other_load", 0.0),
                                    .queue_held = row.value("queue_held", false)}};
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  if (verdict == Verdict::too_noisy) return "too noisy";
  if (verdict == Verdict::same) return "same";
  return verdict == Verdict::slower ? "slower" : "faster";
}

Verdict judge(const Timing& before, const Timing& now, double max_slowdown) {
  const double allowed = 1 + max_slowdown;
  // Whether `one` is longer than the spread of both can explain.
  const auto longer = [&](const Timing& one, const Timing& other) {
    // Launches differ by about this much from one process to the next, however steady each is.
    const double usual = std::min(now.timer == Timer::device ? 1e-6 : 20e-6, other.median);
    // On a busy processor, whether a launch has to wake another thread differs from one process to the next.
    const double resolution = std::max(before.other_load, now.other_load) > 0.1 ? 30e-6 : usual;
    const auto beyond = [&](double Timing::*time, double doubt) {
      return one.*time > other.*time * allowed * doubt + resolution;
    };
    constexpr double most_doubt = 3;
    if (beyond(&Timing::median, most_doubt)) return true;
    // Other programs that keep the processors busy slow every sample alike, so the noise does not show them.
    const double doubt = (1 + one.noise) * (1 + other.noise) / (1 - std::clamp(one.other_load, 0.0, 0.9));
    // A passing disturbance moves the median long before it moves the minimum.
    return beyond(&Timing::median, doubt) && beyond(&Timing::min, doubt);
  };
  if (longer(now, before)) return Verdict::slower;
  if (longer(before, now)) return Verdict::faster;
  const double doubt = (1 + before.noise) * (1 + now.noise);
  const bool within = now.median <= before.median * allowed && before.median <= now.median * allowed * doubt;
  const bool steady = (before.noise + now.noise) / 2 <= std::max(max_slowdown, 0.01);
  return within && steady ? Verdict::same : Verdict::too_noisy;
}

double parse_slowdown(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const std::string_view unit = end;
  // A bare 5 could mean 5% or 500%.
  const bool clear = unit == "%" || (unit.empty() && number < 1);
  if (end == text.c_str() || !clear || !std::isfinite(number) || number < 0) {
    throw bad_input("--max-slowdown is '{}'; wanted a percentage such as 5%, or a fraction below 1", text);
  }
  return unit.empty() ? number : number / 100;
}

Baseline::Baseline(const Json& report, std::string_view what) {
  require_known_version(report, version, what);
  try {
    for (const Json& row : report.at("cases")) {
      if (auto entry = entry_of(row)) entries_.emplace(entry->problem, *entry);
    }
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw bad_input("{}: wanted a report from `tensorop bench --json`, but {}", what,
                    cause.substr(cause.find("] ") + 2));
  }
}

std::optional<Baseline::Entry> Baseline::find(const Operation& operation, const DeviceInfo& device,
                                              bool any_api) const {
  const std::string problem = problem_key(operation);
  const auto likeness = [&](const Entry& entry) {
    return std::tuple(entry.api == name_of(device.api), entry.device_name == device.name,
                      entry.device_id == device.id);
  };
  std::optional<Entry> best;
  for (auto [at, end] = entries_.equal_range(problem); at != end; ++at) {
    const Entry& entry = at->second;
    if (!any_api && entry.api != name_of(device.api)) continue;
    if (!best || likeness(entry) > likeness(*best)) best = entry;
  }
  return best;
}

std::vector<Baseline::Entry> Baseline::others_than(std::span<const Entry> found) const {
  // Two cases may be one problem.
  const auto key = [](const Entry& entry) { return std::tuple(entry.problem, entry.api, entry.device_id); };
  std::set<std::tuple<std::string, std::string, std::string>> keys;
  for (const Entry& entry : found) keys.insert(key(entry));
  std::vector<Entry> others;
  for (const auto& [problem, entry] : entries_) {
    if (!keys.contains(key(entry))) others.push_back(entry);
  }
  return others;
}

bool Baseline::has(const Operation& operation) const {
  return entries_.contains(problem_key(operation));
}

}  // namespace tensorop
