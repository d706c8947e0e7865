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

inline constexpr std::size_t field_columns = 8;

/// A line of `run`'s report, after a label of so many columns.
void print_field(const Console& console, std::string_view label, const std::string& text);

/// "and 3 more, which --json lists".
std::string left_to_json(std::size_t count);

/// Of a long list, such as a language model's caches, only the first few have a field of their own.
template <typename Entry, typename TextOf>
void print_fields(const Console& console, std::string_view label, const std::vector<Entry>& entries,
                  const TextOf& text_of, const std::string& of_rest = "") {
  constexpr std::size_t most = 6;
  const std::size_t shown = entries.size() > most ? most / 2 : entries.size();
  for (const Entry& entry : std::span(entries).first(shown)) print_field(console, label, text_of(entry));
  if (shown < entries.size()) print_field(console, "", left_to_json(entries.size() - shown) + of_rest);
}

/// Throws for a --plot whose name is of another format.
void require_svg(const std::string& plot);
/// Checks that a report can be written, and that it would replace nothing that is read. Nothing for no path.
std::optional<OutputFile> open_report(const std::string& path, const FilesRead& read);

/// Where a report goes: standard output, unless one of the command's files does.
Console report_console(bool standard_output_is_taken);

/// Prints the source's warning, if it has one.
void note_warning(const TensorSource& source);

/// "ok", "INCONCLUSIVE" or "MISMATCH".
std::string verdict_word(const Console& console, CaseStatus status);

}  // namespace tensorop
