#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "backend/device_info.hpp"
#include "cli/terminal.hpp"
#include "harness/compare/case_status.hpp"
#include "io/files_read.hpp"
#include "io/source.hpp"
#include "runtime/timer.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// The `device` object of every JSON report.
Json device_json(const DeviceInfo& device);

/// "device" or "host".
std::string_view name_of(Timer timer);

/// A number, or "inf" or "-inf".
Json real_json(double value);

void print_json(const Console& console, const Json& report);

/// A line of `run`'s report.
void print_field(const Console& console, std::string_view label, const std::string& text);

/// Where a report goes: standard output, unless one of the command's files does.
Console report_console(bool standard_output_is_taken);

/// Prints the source's warning, if it has one.
void note_warning(const TensorSource& source);

/// "ok", "INCONCLUSIVE" or "MISMATCH".
std::string verdict_word(const Console& console, CaseStatus status);

}  // namespace tensorop
