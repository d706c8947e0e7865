#include "runtime/write_audit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "io/text/element_text.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

using Fault = StrayElements::Fault;

struct OutputAudit {
  std::vector<bool> untouched;
  std::set<std::int64_t> outside;

  // `slack` is the multiple of bytes up to which the output may be written.
  void look(const DeviceTensor& tensor, int size, int slack, std::byte pattern) {
    std::vector<std::byte> block(std::min<std::int64_t>(tensor.size(), 8 << 20));
    untouched.resize(tensor.size() / size, true);
    for (std::int64_t done = 0; done < tensor.size(); done += std::ssize(block)) {
      const auto part = std::span(block).first(std::min(std::ssize(block), tensor.size() - done));
      tensor.buffer().read(done, part);
      for (std::int64_t i = 0; i < std::ssize(part); i += size) {
        if (std::ranges::count(part.subspan(i, size), pattern) < size) untouched[(done + i) / size] = false;
      }
    }
    for (const std::int64_t byte : tensor.guard_changes(pattern)) {
      if (byte < 0 || byte >= round_up(tensor.size(), slack))
        outside.insert((byte - modulo(byte, size)) / size);
    }
  }
};

void note_stray(std::vector<StrayElements>& found, Fault fault, int output, std::int64_t index) {
  constexpr std::size_t few = 6;
  if (found.empty() || found.back().fault != fault || found.back().output != output)
    found.push_back({fault, output});
  StrayElements& stray = found.back();
  ++stray.count;
  if (stray.first.size() < few) stray.first.push_back(index);
  stray.last = index;
}

}  // namespace

std::string_view name_of(Fault fault) {
  if (fault == Fault::never_written) return "never_written";
  return fault == Fault::written_before ? "written_before" : "written_past";
}

std::string describe(const StrayElements& stray, const Operation& operation) {
  const TensorInfo& info = operation.outputs[stray.output];
  const bool inside = stray.fault == Fault::never_written;
  const auto place = [&](std::int64_t index) {
    return inside ? format_index(unravel(index, info.shape)) : std::to_string(index);
  };
  std::vector<std::string> places;
  std::ranges::transform(stray.first, std::back_inserter(places), place);
  if (stray.count > std::ssize(places)) places.back() = "... " + place(stray.last);
  const std::string output =
      operation.outputs.size() > 1 ? fmt::format("output {}", stray.output + 1) : "the output";
  if (inside)
    return fmt::format("{} of the {} elements of {} were never written: {}", stray.count, info.elements(),
                       output, fmt::join(places, ", "));
  return fmt::format("{} were written {} {}, which has {}: flat {} {}",
                     stray.count == 1 ? "the bytes of 1 element" : fmt::format("{} elements", stray.count),
                     stray.fault == Fault::written_past ? "past the end of" : "before the start of", output,
                     info.elements(), stray.count == 1 ? "index" : "indices", fmt::join(places, ", "));
}

std::vector<StrayElements> audit_writes(const Operation& operation, const Frame& frame,
                                        const std::function<void()>& run) {
  // GLSL stores whole words.
  const int slack = operation.own_kernel->backend == Backend::gles ? 4 : 1;
  std::vector<OutputAudit> audits(frame.outputs.size());
  for (const std::byte pattern : {~DeviceTensor::known_byte, DeviceTensor::known_byte}) {
    for (const auto& output : frame.outputs) output->fill_all(pattern);
    run();
    for (std::size_t i = 0; i < audits.size(); ++i)
      audits[i].look(*frame.outputs[i], size_of(operation.outputs[i].dtype), slack, pattern);
  }
  std::vector<StrayElements> found;
  for (int output = 0; output < std::ssize(audits); ++output) {
    const OutputAudit& audit = audits[output];
    for (std::int64_t i = 0; i < std::ssize(audit.untouched); ++i) {
      if (audit.untouched[i]) note_stray(found, Fault::never_written, output, i);
    }
    for (const std::int64_t index : audit.outside)
      note_stray(found, index < 0 ? Fault::written_before : Fault::written_past, output, index);
  }
  return found;
}

}  // namespace tensorop
