#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include "io/text/json_text.hpp"
#include "tensor/error.hpp"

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

void print_json(const Console& console, const Json& report) {
  console.line(dump_json(report, 2));
}

Console report_console(bool standard_output_is_taken) {
  return Console(standard_output_is_taken ? stderr : stdout);
}

void refuse_to_replace(const OutputFile& output, std::span<const std::filesystem::path> files_read,
                       std::string_view advice) {
  for (const std::filesystem::path& file : files_read) {
    if (output.replaces(file)) {
      throw bad_input("writing {} would replace {}, which this command reads; {}", output.path(),
                      file == "-" ? "standard input" : file.string(), advice);
    }
  }
}

void note_warning(const TensorSource& source) {
  if (!source.warning.empty()) print_note(source.warning);
}

}  // namespace tensorop
