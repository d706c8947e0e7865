#include "runtime/write_audit.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "io/text/element_text.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

using Kind = WriteFault::Kind;

// As floats: small, large, NaN, and large below zero. No sum, maximum or product with 0 is blind to them all.
constexpr std::array audit_fills{std::byte{0x28}, std::byte{0x77}, std::byte{0xff}, DeviceTensor::known_byte};

// Not that of the outputs, or a copy that overruns both would change nothing.
std::byte fill_round_inputs(std::size_t fill) {
  return audit_fills.at((fill + 1) % audit_fills.size());
}

std::vector<std::byte> contents_of(const DeviceTensor& tensor) {
  std::vector<std::byte> bytes(tensor.size());
  tensor.buffer().read(0, bytes);
  return bytes;
}

std::span<const std::byte> bytes_of_element(const std::vector<std::byte>& bytes, std::int64_t index,
                                            const TensorInfo& info) {
  return std::span(bytes).subspan(index * size_of(info.dtype), size_of(info.dtype));
}

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array names{"never_written", "reads_unwritten", "written_before", "written_past",
                             "input_changed"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string describe(const WriteFault& fault) {
  constexpr std::array headings{
      "never written", "computed from outside an input, or from what an output or scratch held before",
      "written before the start", "written past the end", "changed in an input"};
  const bool outside = fault.kind == Kind::written_before || fault.kind == Kind::written_past;
  const auto place = [&](std::int64_t index) {
    return outside ? std::to_string(index) : format_index(unravel(index, fault.info.shape));
  };
  std::vector<std::string> places;
  std::ranges::transform(fault.first, std::back_inserter(places), place);
  if (fault.count > std::ssize(places)) places.back() = "... " + place(fault.last);
  return fmt::format("{}: {} {} the {} elements of {}, at {}{}",
                     headings.at(static_cast<std::size_t>(fault.kind)), fault.count,
                     outside ? "beyond" : "of", fault.info.elements(), fault.argument,
                     outside ? "flat index " : "", fmt::join(places, ", "));
}

WriteAudit::WriteAudit(const Launch& launch, const Program& program, const Frame& frame,
                       const std::function<void()>& run) {
  const std::vector<const OwnArgument*> buffers = launch.kernel.own->buffers();
  for (std::size_t next = 0; next < buffers.size(); ++next) {
    const OwnArgument& argument = *buffers[next];
    const std::shared_ptr<DeviceTensor>& tensor = frame.tensor(launch.buffers[next]);
    const std::int64_t writable = round_up(tensor->size(), program.stores_whole_words(next) ? 4 : 1);
    const bool is_written =
        argument.kind == OwnArgument::Kind::output || argument.kind == OwnArgument::Kind::scratch;
    std::vector<Watched>& watched = is_written ? written_ : inputs_;
    if (std::ranges::count(watched, tensor, &Watched::tensor) == 0)
      watched.push_back({argument, tensor, writable});
  }
  for (Watched& input : inputs_) input.contents = {contents_of(*input.tensor)};
  for (std::size_t fill = 0; fill < audit_fills.size(); ++fill) {
    run_over(fill, run);
    look_after(fill);
  }
  for (Watched& input : inputs_) {
    for (const std::int64_t index : input.changed) note(Kind::input_changed, input.argument, index);
    if (input.changed.empty()) input.contents.clear();
    note_outside(input);
  }
  for (const Watched& output : written_) judge(output, run);
  written_.clear();
}

void WriteAudit::restore_inputs() const {
  for (const Watched& input : inputs_) {
    if (!input.contents.empty()) input.tensor->buffer().write(0, input.contents.front());
  }
}

void WriteAudit::run_over(std::size_t fill, const std::function<void()>& run) const {
  restore_inputs();
  for (const Watched& input : inputs_) input.tensor->fill_guards(fill_round_inputs(fill));
  for (const Watched& output : written_) output.tensor->fill_all(audit_fills.at(fill));
  run();
}

void WriteAudit::Watched::look_for_changes() {
  const Bytes now = contents_of(*tensor);
  if (now == contents.front()) return;
  for (std::int64_t i = 0; i < argument.info.elements(); ++i) {
    if (!std::ranges::equal(bytes_of_element(now, i, argument.info),
                            bytes_of_element(contents.front(), i, argument.info)))
      changed.insert(i);
  }
}

void WriteAudit::Watched::look_outside(std::byte fill) {
  const int size = size_of(argument.info.dtype);
  for (const std::int64_t byte : tensor->guard_changes(fill)) {
    if (byte < 0 || byte >= writable_bytes) outside.insert((byte - modulo(byte, size)) / size);
  }
}

void WriteAudit::look_after(std::size_t fill) {
  for (Watched& input : inputs_) {
    input.look_for_changes();
    input.look_outside(fill_round_inputs(fill));
  }
  for (Watched& output : written_) {
    if (output.argument.kind == OwnArgument::Kind::output)
      output.contents.push_back(contents_of(*output.tensor));
    output.look_outside(audit_fills.at(fill));
  }
}

// A kernel whose sums have no fixed order differs from run to run, whatever the fill.
bool WriteAudit::repeats(const Watched& output, const std::function<void()>& run) const {
  for (std::size_t i = 0; i < audit_fills.size(); ++i) {
    run_over(i, run);
    if (contents_of(*output.tensor) != output.contents[i]) return false;
  }
  return true;
}

void WriteAudit::judge(const Watched& output, const std::function<void()>& run) {
  const TensorInfo& info = output.argument.info;
  const std::vector<Bytes>& results = output.contents;
  // An element that is never written differs too, so no value can pass for that.
  const bool all_alike =
      std::ranges::all_of(results, [&](const Bytes& one) { return one == results.front(); });
  std::vector<std::int64_t> dependent;
  for (std::int64_t i = 0; !all_alike && i < info.elements(); ++i) {
    bool untouched = true;
    bool alike = true;
    for (std::size_t fill = 0; fill < results.size(); ++fill) {
      const auto element = bytes_of_element(results[fill], i, info);
      untouched = untouched && std::ranges::count(element, audit_fills.at(fill)) == std::ssize(element);
      alike = alike && std::ranges::equal(element, bytes_of_element(results.front(), i, info));
    }
    if (untouched) note(Kind::never_written, output.argument, i);
    if (!untouched && !alike) dependent.push_back(i);
  }
  if (!dependent.empty() && repeats(output, run)) {
    for (const std::int64_t index : dependent) note(Kind::reads_unwritten, output.argument, index);
  }
  note_outside(output);
}

void WriteAudit::note_outside(const Watched& buffer) {
  for (const std::int64_t index : buffer.outside)
    note(index < 0 ? Kind::written_before : Kind::written_past, buffer.argument, index);
}

void WriteAudit::note(Kind kind, const OwnArgument& argument, std::int64_t index) {
  constexpr std::size_t few = 6;
  if (write_faults_.empty() || write_faults_.back().kind != kind ||
      write_faults_.back().argument != argument.text)
    write_faults_.push_back({kind, argument.text, argument.info});
  WriteFault& fault = write_faults_.back();
  ++fault.count;
  if (fault.first.size() < few) fault.first.push_back(index);
  fault.last = index;
}

}  // namespace tensorop
