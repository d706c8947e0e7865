#pragma once

#include "cli/shared_flags.hpp"
#include "cli/terminal.hpp"
#include "harness/runners/chain_run.hpp"

namespace tensorop {

void print_run_report(const Console& console, const RunReport& report, const ReportFlags& flags);

}  // namespace tensorop
