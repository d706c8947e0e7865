#pragma once

#include "cli/shared_flags.hpp"
#include "cli/terminal.hpp"
#include "harness/porting/autocast.hpp"

namespace tensorop {

struct AutocastOutcome {
  const Model& model;
  const AutocastOptions& options;
  const DeviceInfo& device;
  std::int64_t samples = 0;
  const AutocastReport& report;
};

void print_autocast_report(const Console& console, const AutocastOutcome& outcome, const ReportFlags& flags);

}  // namespace tensorop
