#pragma once

// Protocol Buffers' wire format, as far as ONNX's files use it.

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "tensor/error.hpp"

namespace tensorop {

/// One field of a message. Reading it as a kind that it is not throws, as damage does.
class Field {
 public:
  /// `start` is where its tag is.
  Field(protozero::pbf_reader& reader, const char* start) : reader_(reader), start_(start) {}

  [[nodiscard]] std::uint32_t number() const { return number_; }
  [[nodiscard]] bool is_read() const { return read_; }

  /// Text, bytes or a message.
  std::string_view bytes() {
    const protozero::data_view view = take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }
  /// As the file has it, with its tag. It may have been read already.
  std::string_view encoded() {
    if (!read_) take(reader_.wire_type()).skip();
    return {start_, reader_.data().data()};
  }
  std::int64_t integer() { return take(Wire::varint).get_int64(); }
  float real() { return take(Wire::fixed32).get_float(); }

  // A repeated number may come alone, or packed with others.
  template <typename Use>
  void each_integer(const Use& use) {
    if (!is_packed()) return use(integer());
    for (const std::int64_t value : take(Wire::length_delimited).get_packed_int64()) use(value);
  }
  template <typename Use>
  void each_fixed32(const Use& use) {
    if (!is_packed()) return use(take(Wire::fixed32).get_fixed32());
    for (const std::uint32_t bits : take(Wire::length_delimited).get_packed_fixed32()) use(bits);
  }
  template <typename Use>
  void each_fixed64(const Use& use) {
    if (!is_packed()) return use(take(Wire::fixed64).get_fixed64());
    for (const std::uint64_t bits : take(Wire::length_delimited).get_packed_fixed64()) use(bits);
  }

 private:
  using Wire = protozero::pbf_wire_type;

  [[nodiscard]] bool is_packed() const { return reader_.wire_type() == Wire::length_delimited; }

  protozero::pbf_reader& take(Wire wanted) {
    if (reader_.wire_type() != wanted) throw protozero::unknown_pbf_wire_type_exception();
    read_ = true;
    return reader_;
  }

  protozero::pbf_reader& reader_;
  const char* start_;
  std::uint32_t number_ = reader_.tag();
  bool read_ = false;
};

/// Calls `use` for each field, and passes over those that it does not read. Damage is `bad_input`, whose
/// message starts with `what`.
template <typename Use>
void for_each_field(std::string_view message, std::string_view what, const Use& use) {
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
      Field field(reader, start);
      use(field);
      if (!field.is_read()) reader.skip();
    }
  } catch (const protozero::end_of_buffer_exception&) {
    throw bad_input("{} is cut short or damaged: a field runs past its end", what);
  } catch (const protozero::exception&) {
    throw bad_input("{} is damaged, or is not in ONNX's format: a field is of the wrong kind", what);
  }
}

}  // namespace tensorop
