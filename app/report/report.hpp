#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "backend/device_info.hpp"
#include "cli/terminal.hpp"
#include "io/files/output_file.hpp"
#include "io/source.hpp"
#include "runtime/timer.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// The `device` object of every JSON report.
Json device_json(const DeviceInfo& device);

/// "device" or "host".
std::string_view name_of(Timer timer);

void print_json(const Console& console, const Json& report);

/// Where a report goes: standard output, unless one of the command's files does.
Console report_console(bool standard_output_is_taken);

/// Refuses an output that would replace one of the files that the command reads.
void refuse_to_replace(const OutputFile& output, std::span<const std::filesystem::path> files_read,
                       std::string_view advice = "--force allows that");

/// Prints the source's warning, if it has one.
void note_warning(const TensorSource& source);

}  // namespace tensorop
