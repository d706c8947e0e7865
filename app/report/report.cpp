#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include "io/data_files.hpp"
#include "io/formats/inline_tensor.hpp"
#include "io/text/json_text.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {

Json device_json(const DeviceInfo& device) {
  return {{"id", device.id},
          {"backend", name_of(device.backend)},
          {"name", device.name},
          {"driver", device.driver},
          {"gpu", device.gpu()}};
}

std::string_view name_of(Timer timer) {
  return timer == Timer::device ? "device" : "host";
}

Json real_json(double value) {
  return element_json(DType::f64, float_bits(DType::f64, value));
}

void print_json(const Console& console, const Json& report) {
  console.line(dump_json(report, 2));
}

void print_field(const Console& console, std::string_view label, const std::string& text) {
  constexpr std::size_t label_width = 8;
  console.line(console.styled(Style::dim, fmt::format("{:<{}}", label, label_width)) +
               hang(text, label_width));
}

Console report_console(bool standard_output_is_taken) {
  return Console(standard_output_is_taken ? stderr : stdout);
}

FilesRead::FilesRead(std::span<const std::filesystem::path> files) {
  for (const std::filesystem::path& file : files) {
    const auto version = version_of(file);
    if (!version || !names_.try_emplace(version->id, file == "-" ? "standard input" : file.string()).second)
      continue;
    for (const std::filesystem::path& data : data_files_of(file)) {
      if (const auto its = version_of(data))
        names_.try_emplace(its->id,
                           fmt::format("{}, the data of {}", printable(data.string(), 400), file.string()));
    }
  }
}

void FilesRead::refuse_to_replace(const OutputFile& output, std::string_view advice) const {
  const std::optional<FileId> replaced = output.replaced();
  const auto read = replaced ? names_.find(*replaced) : names_.end();
  if (read == names_.end()) return;
  throw bad_input("writing {} would replace {}, which this command reads; {}", output.path(), read->second,
                  advice);
}

void note_warning(const TensorSource& source) {
  if (!source.warning.empty()) print_note(source.warning);
}

std::string verdict_word(const Console& console, CaseStatus status) {
  if (status == CaseStatus::passed) return console.styled(Style::good, "ok");
  return status == CaseStatus::failed ? console.styled(Style::bad, "MISMATCH")
                                      : console.styled(Style::warning, "INCONCLUSIVE");
}

}  // namespace tensorop
