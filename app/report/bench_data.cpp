// bench's reports for programs.

#include <fmt/ranges.h>

#include <array>
#include <nlohmann/json.hpp>

#include "cli/help.hpp"
#include "harness/cases/stored_problem.hpp"
#include "io/text/json_text.hpp"
#include "io/text/plain_text.hpp"
#include "report/bench_report.hpp"
#include "report/report.hpp"

namespace tensorop {
namespace {

constexpr double microseconds = 1e6;
// Keeps a sweep's column apart from the others, whatever its name.
constexpr const char* sweep_prefix = "sweep.";

Json sweep_json(const std::vector<Binding>& bindings) {
  Json sweep = Json::object();
  for (const Binding& binding : bindings) {
    const Json number = Json::parse(binding.value, nullptr, false);
    sweep[binding.name] = number.is_number() ? number : Json(binding.value);
  }
  return sweep;
}

Json trials_json(const std::vector<Trial>& trials) {
  Json list = Json::array();
  for (const Trial& trial : trials) {
    const bool timed = trial.fault.empty();
    list.push_back({{"candidate", trial.candidate},
                    {"median_us", timed ? Json(trial.timing.median * microseconds) : Json()},
                    {"noise", timed ? Json(trial.timing.noise) : Json()},
                    {"verified", timed},
                    {"message", trial.fault}});
  }
  return list;
}

Json row_json(const BenchCase& subject, const Measurement& one, std::span<const Profile> profiles) {
  const Operation& operation = subject.request.operation;
  const auto if_passed = [&](const Json& figure) { return one.passed() ? figure : Json(); };
  const auto if_known = [](double figure) { return figure > 0 ? Json(figure) : Json(); };
  Json row = {{"name", subject.name}};
  row.update(problem_json(operation));
  row.update({{"sweep", sweep_json(subject.sweep)},
              {"device", device_json(one.device)},
              {"status", one.status()},
              {"message", one.message},
              {"kernels", one.kernels},
              {"tuning", one.candidate},
              {"tuning_source", name_of(one.chosen)},
              {"median_us", if_passed(one.timing.median * microseconds)},
              {"min_us", if_passed(one.timing.min * microseconds)},
              {"noise", if_passed(one.timing.noise)},
              {"other_load", if_passed(one.timing.other_load)},
              {"samples", one.timing.samples},
              {"timer", if_passed(name_of(one.timing.timer))},
              {"queue_held", one.timing.queue_held},
              {"hot", one.hot},
              {"buffer_sets", one.buffer_sets},
              {"bytes", operation.bytes},
              {"flops", operation.flops},
              {"gb_per_s", if_passed(one.gb_per_s)},
              {"gflop_per_s", if_passed(one.gflop_per_s)},
              {"copy_gb_per_s", if_known(one.copy_gb_per_s)},
              {"gemm_gflop_per_s", if_known(one.gemm_gflop_per_s)},
              {"of_limit", if_known(one.share_of_limit())},
              {"in_cache", one.ran_from_cache()},
              {"verified", one.passed()},
              {"verified_elements", one.verified_elements},
              {"sampled", one.sampled}});
  for (const Profile& profile : profiles) {
    if (profile.device.info.id != one.device.id) continue;
    row.update({{"count", subject.count},
                {"nodes", subject.nodes},
                {"share", profile.share(one.timing.median * static_cast<double>(subject.count))}});
  }
  if (operation.own_kernel) row.update({{"ratio", if_known(one.ratio)}, {"fastest", one.fastest}});
  if (one.baseline) {
    row["baseline_us"] = one.baseline->before.timing.median * microseconds;
    const Verdict verdict = one.baseline->verdict;
    row["verdict"] = verdict == Verdict::too_noisy ? "too_noisy" : name_of(verdict);
  }
  if (!one.trials.empty()) row["candidates"] = trials_json(one.trials);
  return row;
}

std::string csv_field(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number_float()) return fmt::format("{:.6g}", value.get<double>());
  return csv_cell(value.is_string() ? value.get<std::string>() : dump_json(value));
}

}  // namespace

Json bench_json(std::span<const BenchResult> results, std::span<const Profile> profiles) {
  Json rows = Json::array();
  for (const BenchResult& result : results) {
    for (const Measurement& one : result.measurements)
      rows.push_back(row_json(result.subject, one, profiles));
  }
  return {
      {"report", "bench"}, {"version", Baseline::version}, {"written_by", version_line()}, {"cases", rows}};
}

Json profile_json(std::span<const Profile> profiles, const std::vector<std::string>& host_nodes) {
  Json summary = Json::object();
  for (const Profile& profile : profiles) {
    Json by_op = Json::object();
    for (const Profile::Operator& op : profile.operators)
      by_op[op.name] = {
          {"count", op.count}, {"total_us", op.seconds * microseconds}, {"share", profile.share(op.seconds)}};
    summary[profile.device.info.id] = {{"device", device_json(profile.device.info)},
                                       {"total_us", profile.seconds * microseconds},
                                       {"by_op", by_op},
                                       {"untimed", profile.untimed},
                                       {"host", host_nodes}};
    const std::optional<Latency>& pass = profile.latency;
    summary[profile.device.info.id].update(
        {{"latency_us", pass ? Json(pass->timing.median * microseconds) : Json()},
         {"latency_timer", pass ? Json(name_of(pass->timing.timer)) : Json()},
         {"wall_us", pass ? Json(pass->wall * microseconds) : Json()},
         {"launches", pass ? Json(pass->launches) : Json()},
         {"segments", pass ? Json(pass->segments) : Json()},
         {"prepare_ms", pass ? Json(pass->prepare * 1e3) : Json()}});
  }
  return summary;
}

std::string bench_csv(std::span<const BenchResult> results, std::span<const Profile> profiles) {
  std::vector<std::string> columns{
      "name",        "op",      "params",  "inputs",           "device",      "device_name",   "gpu",
      "status",      "kernels", "tuning",  "median_us",        "min_us",      "noise",         "samples",
      "timer",       "bytes",   "flops",   "gb_per_s",         "gflop_per_s", "copy_gb_per_s", "verified",
      "baseline_us", "verdict", "message", "gemm_gflop_per_s", "of_limit",    "sampled"};
  const auto is_own = [](const BenchResult& result) { return result.subject.api.has_value(); };
  if (std::ranges::any_of(results, is_own)) columns.insert(columns.end(), {"own_kernel", "ratio", "fastest"});
  if (!profiles.empty()) columns.insert(columns.end(), {"count", "share", "nodes"});
  for (const BenchResult& result : results) {
    for (const Binding& binding : result.subject.sweep) {
      const std::string column = sweep_prefix + binding.name;
      if (std::ranges::find(columns, column) == columns.end()) columns.push_back(column);
    }
  }

  std::string text = fmt::format("{}\n", fmt::join(columns, ","));
  for (const BenchResult& result : results) {
    std::vector<std::string> inputs;
    std::ranges::transform(result.subject.request.operation.inputs, std::back_inserter(inputs),
                           [](const TensorInfo& input) { return describe(input); });
    for (const Measurement& one : result.measurements) {
      Json row = row_json(result.subject, one, profiles);
      const Json sweep = row["sweep"];
      for (const auto& item : sweep.items()) row[sweep_prefix + item.key()] = item.value();
      row.update({{"inputs", fmt::format("{}", fmt::join(inputs, "; "))},
                  {"kernels", fmt::format("{}", fmt::join(one.kernels, " "))},
                  {"device", one.device.id},
                  {"device_name", one.device.name},
                  {"gpu", one.device.gpu()}});
      std::vector<std::string> fields;
      fields.reserve(columns.size());
      for (const std::string& column : columns) fields.push_back(csv_field(row[column]));
      text += fmt::format("{}\n", fmt::join(fields, ","));
    }
  }
  return text;
}

}  // namespace tensorop
