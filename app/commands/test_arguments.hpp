#pragma once

// What `test` of case files and `test` of a model share.

#include "cli/model_flags.hpp"
#include "harness/models/node_filters.hpp"
#include "harness/runners/golden_runner.hpp"
#include "io/files/output_file.hpp"
#include "report/test_log.hpp"

namespace tensorop {

struct CaseShare {
  std::uint64_t index = 1;
  std::uint64_t count = 1;
};

struct TestArguments {
  std::vector<std::string> paths;
  std::vector<std::string> filters;
  std::string junit;
  CaseShare shard;
  bool allow_unsupported = false;
  GoldenOptions golden;
  DeviceFlags device;
  ReportFlags report;

  ModelFlags model;
  std::string expect;
  std::string save_cases;
  std::string plot;
  std::optional<double> min_snr;
};

/// Applies --filter and --shard to cases, in the order in which they are offered.
class Selector {
 public:
  explicit Selector(const TestArguments& arguments) : arguments_(arguments) {}

  /// Takes a case's name, or a node.
  template <typename Subject>
  bool takes(const Subject& subject) {
    return passes_filters(arguments_.filters, subject) &&
           matched_++ % arguments_.shard.count + 1 == arguments_.shard.index;
  }

  template <typename Named>
  std::vector<Named> select(std::vector<Named> all) {
    std::erase_if(all, [&](const Named& test) { return !takes(test.name); });
    return all;
  }

 private:
  const TestArguments& arguments_;
  std::uint64_t matched_ = 0;
};

/// Why none of so many cases was selected.
Error nothing_selected(const TestArguments& arguments, std::size_t total);

std::string reproduce_command(const TestArguments& arguments, const CaseResult& result);

/// Prints the totals, writes the JUnit report, and gives the exit code for cases that were well formed.
ExitCode finish_tests(const TestArguments& arguments, TestLog& log, std::optional<OutputFile>& junit,
                      std::span<const std::filesystem::path> written);

/// All of `test`, where the first path is a model.
ExitCode test_model(const TestArguments& arguments);

}  // namespace tensorop
