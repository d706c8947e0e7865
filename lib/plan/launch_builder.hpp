#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.hpp"

namespace tensorop {

/// Gathers a kernel's definitions and arguments by name, so that neither side counts positions.
/// A definition is compiled in; an argument is not, unless the choice says `fixed`.
class LaunchBuilder {
 public:
  LaunchBuilder(std::string kernel, const Choice& choice);

  void define(std::string_view name, std::string_view text);
  void define(std::string_view name, std::int64_t value);
  /// NAME(i), which is a constant wherever i is.
  void define_list(std::string_view name, std::span<const std::int64_t> values);
  /// INPUT_ or OUTPUT_ BYTES, CHUNK and UNIT, for a buffer that is accessed `lanes` elements at a time.
  void define_access(std::string_view buffer, int element_bytes, int lanes);
  /// Throws `unsupported` where the device cannot hold an element in a register, or cannot compute with it.
  void require_bits(DType type, const Limits& limits);
  void require_arithmetic(DType type, const Limits& limits);
  void relies_on(FastPath path) { fast_path_ = path; }

  /// arg_NAME, or arg_NAME(i).
  void argument(std::string_view name, std::int64_t value);
  void arguments(std::string_view name, std::span<const std::int64_t> values);
  /// arg_NAME, for a word that is no index.
  void bits_argument(std::string_view name, std::uint32_t bits);
  /// arg_NAME(i), for such words.
  void bits_arguments(std::string_view name, std::span<const std::uint32_t> words);
  /// As `argument`, with over_NAME(n) or over_NAME(i, n) for dividing by it.
  void divisor(std::string_view name, std::int64_t value);
  void divisors(std::string_view name, std::span<const std::int64_t> values);

  [[nodiscard]] Launch with_groups(std::vector<ValueId> buffers, std::int64_t groups) const;
  [[nodiscard]] Launch with_items(std::vector<ValueId> buffers, std::int64_t items) const;

 private:
  void push_divisor(std::int64_t value);

  Kernel kernel_;
  Arguments arguments_;
  bool fixed_;
  FastPath fast_path_ = FastPath::none;
};

/// The type, in both languages, of a buffer's units when it is accessed in chunks of this size.
std::string_view unit_type(int chunk_bytes);

/// OpenCL C's unsigned type of 1, 2 or 4 bytes.
std::string_view element_type(int bytes);

}  // namespace tensorop
