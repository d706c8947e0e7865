#pragma once

// What `extract` and `bisect` share.

#include "cli/model_flags.hpp"
#include "model/model_file.hpp"

namespace tensorop {

struct PartFlags {
  std::string path;
  std::vector<std::string> tensors;
  std::string folder;
  bool force = false;
  std::optional<std::uint64_t> seed;
  ModelFlags model;
  DeviceFlags device;  ///< Only --max-memory, since the values are the reference's.
  ReportFlags report;

  void add_to(Command& command);
};

/// Opens the model and its inputs, and refuses a folder that cannot be written.
struct OpenPartFlags {
  explicit OpenPartFlags(const PartFlags& flags);

  ModelFile file;
  ModelInputs inputs;
  Devices devices;
  Progress progress;
  RunPlace place;
};

}  // namespace tensorop
