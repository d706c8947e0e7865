#pragma once

#include "cli/shared_flags.hpp"
#include "cli/terminal.hpp"
#include "harness/runners/model_run.hpp"

namespace tensorop {

void print_model_run_report(const Console& console, const ModelRunReport& report, const ReportFlags& flags);

}  // namespace tensorop
