#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backend/device_info.hpp"
#include "harness/compare/case_status.hpp"
#include "harness/compare/closeness.hpp"

namespace tensorop {

/// How one case ended on one device.
struct CaseResult {
  std::string name;
  std::filesystem::path file;
  DeviceInfo device;
  CaseStatus status = CaseStatus::passed;
  std::string message;
  double seconds = 0;
  bool expected_failure = false;      ///< It failed as `xfail` said it would, and so has passed.
  std::string reproduce;              ///< For a failure, a command line.
  std::filesystem::path saved;        ///< The case file that --save-failures wrote.
  std::filesystem::path saved_model;  ///< Beside that, the part of the model.
  std::vector<std::string> kernels;   ///< Those that ran.
  std::string op;
  std::optional<double> kernel_seconds;
  std::optional<Closeness> closeness;  ///< Of all outputs together.
  std::vector<std::string> fed_by;     ///< For a model's node that failed, each input and where it came from.
  std::vector<std::string> members;    ///< Under --fuse, the nodes or the steps that it stands for.
  std::string module;                  ///< Of a model's node, as in Node.
  bool on_host = false;                ///< Whether it is a model's bookkeeping, which no device runs.
  bool checked_later = false;  ///< Whether it is inconclusive only by itself: a later golden depends on it.
};

}  // namespace tensorop
