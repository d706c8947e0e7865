#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace tensorop {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  [[nodiscard]] int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

  /// False, with errno set, if not all of `bytes` could be written.
  [[nodiscard]] bool write_all(std::span<const std::byte> bytes) const;
  /// The bytes read; 0 at the end, and -1, with errno set, on failure.
  [[nodiscard]] std::ptrdiff_t read_some(std::span<std::byte> bytes) const;

  /// The bytes read, which are fewer than asked for only at the end; -1, with errno set, on failure.
  [[nodiscard]] std::ptrdiff_t read_at(std::int64_t offset, std::span<std::byte> bytes) const;
  /// As write_all.
  [[nodiscard]] bool write_at(std::int64_t offset, std::span<const std::byte> bytes) const;

  /// The bytes left on the file's disk; INT64_MAX where that keeps no count.
  [[nodiscard]] std::int64_t free_space() const;

 private:
  [[nodiscard]] bool may_retry(short event) const;

  int number_ = -1;
};

/// What errno says, in words.
std::string errno_text();

}  // namespace tensorop
