#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include "io/formats/inline_tensor.hpp"
#include "io/text/json_text.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {

Json device_json(const DeviceInfo& device) {
  return {{"id", device.id},
          {"backend", name_of(device.api)},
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
  console.line(console.styled(Style::dim, fmt::format("{:<{}}", label, field_columns)) +
               hang(text, field_columns));
}

void require_svg(const std::string& plot) {
  const std::filesystem::path extension = std::filesystem::path(plot).extension();
  if (!extension.empty() && extension != ".svg" && extension != ".SVG")
    throw bad_input("--plot names {}; wanted a .svg file, which is what it draws", plot);
}

std::optional<OutputFile> open_report(const std::string& path, const FilesRead& read) {
  if (path.empty()) return std::nullopt;
  OutputFile file(path);
  read.refuse_to_replace(file, "wanted another path for the report");
  return file;
}

std::string left_to_json(std::size_t count) {
  return fmt::format("and {} more, which --json lists", count);
}

Console report_console(bool standard_output_is_taken) {
  return Console(standard_output_is_taken ? stderr : stdout);
}

void note_warning(const TensorSource& source) {
  if (!source.warning.empty()) print_note(source.warning);
  if (source.is_untyped)
    print_note(
        fmt::format("{0} does not name its narrow type, so these are its bytes; name it, as in f8e4m3fn:{0}",
                    source.name));
}

std::string verdict_word(const Console& console, CaseStatus status) {
  if (status == CaseStatus::passed) return console.styled(Style::good, "ok");
  return status == CaseStatus::failed ? console.styled(Style::bad, "MISMATCH")
                                      : console.styled(Style::warning, "INCONCLUSIVE");
}

}  // namespace tensorop
