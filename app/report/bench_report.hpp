#pragma once

#include <span>
#include <string>

#include "cli/terminal.hpp"
#include "harness/bench/benchmark.hpp"
#include "harness/bench/profile.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// Only a model has `profiles`.
Json bench_json(std::span<const BenchResult> results, std::span<const Profile> profiles);

/// One line for each case on each device, under a header.
std::string bench_csv(std::span<const BenchResult> results, std::span<const Profile> profiles);

/// The devices, then a row for each case with the devices side by side.
std::string bench_table(const Console& console, std::span<const BenchResult> results);

/// A model's `summary`, by device.
Json profile_json(std::span<const Profile> profiles, const std::vector<std::string>& host_nodes);

/// For each device, a model's problems by their share of the time, and then its operators.
std::string profile_table(const Console& console, std::span<const Profile> profiles, std::size_t host_nodes);

/// Every candidate that --tune tried, quickest first.
std::string candidates_table(const Console& console, std::span<const BenchResult> results);

/// What the table has no room for: failures, slowdowns, and how the baseline's run differed.
void print_result_notes(const BenchResult& result, bool quiet);

/// Where tuning was read from, and stored.
void print_tuning_notes(const BenchOptions& options, std::span<const BenchResult> results);

}  // namespace tensorop
