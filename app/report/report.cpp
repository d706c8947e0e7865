#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include "io/formats/inline_tensor.hpp"
#include "io/formats/shard_index.hpp"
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
    if (const auto version = version_of(file))
      names_.try_emplace(version->id, file == "-" ? "standard input" : file.string());
    if (!is_shard_index_name(file.string()) || !version_of(file)) continue;
    for (const std::filesystem::path& shard : shards_of(file)) {
      if (const auto version = version_of(shard)) names_.try_emplace(version->id, shard.string());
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

}  // namespace tensorop
