#include "io/formats/proto_message.hpp"

#include <protozero/pbf_writer.hpp>
#include <utility>

namespace tensorop {
namespace {

std::string packed_elements(const Tensor& tensor) {
  const int width = width_of(tensor.dtype());
  if (width >= 8) return {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()};
  std::string bytes(tensor.info().packed_bytes(), 0);
  for (std::int64_t i = 0; i < tensor.elements(); ++i) {
    char& byte = bytes[i * width / 8];
    byte = static_cast<char>(static_cast<Bits>(byte) | tensor.bits(i) << (i * width % 8));
  }
  return bytes;
}

}  // namespace

ProtoMessage& ProtoMessage::add(std::uint32_t field, std::int64_t number) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_int64(field, number);
  return append(encoded);
}

ProtoMessage& ProtoMessage::add(std::uint32_t field, std::string_view text) {
  return add(field, ProtoMessage().append(text));
}

// The writer's own nested messages must be in memory.
ProtoMessage& ProtoMessage::add(std::uint32_t field, const ProtoMessage& nested) {
  std::string head;
  protozero::add_varint_to_buffer(
      &head, field << 3 | static_cast<std::uint32_t>(protozero::pbf_wire_type::length_delimited));
  protozero::add_varint_to_buffer(&head, nested.size());
  append(head);
  for (const auto& [bytes, tensor] : nested.parts_) append(bytes).append(tensor);
  return append(nested.tail_);
}

ProtoMessage& ProtoMessage::append(std::string_view bytes) {
  tail_ += bytes;
  size_ += std::ssize(bytes);
  return *this;
}

ProtoMessage& ProtoMessage::append(const TensorSource& tensor) {
  constexpr std::int64_t most_held = 1024;
  if (tensor.info.bytes() <= most_held) return append(packed_elements(tensor.load()));
  parts_.emplace_back(std::exchange(tail_, {}), tensor);
  size_ += tensor.info.packed_bytes();
  return *this;
}

std::optional<std::string> ProtoMessage::bytes() const {
  return parts_.empty() ? std::optional(tail_) : std::nullopt;
}

void ProtoMessage::write_to(OutputFile& file, Spool& spool) const {
  constexpr std::int64_t step = 4 << 20;
  for (const auto& [bytes, tensor] : parts_) {
    file.write(bytes);
    const TensorReader reader = open_reader(tensor, spool);
    for (std::int64_t first = 0; first < reader.elements(); first += step)
      file.write(packed_elements(reader.read({first, std::min(step, reader.elements() - first)})));
  }
  file.write(tail_);
}

}  // namespace tensorop
