#include "plan/launch_builder.hpp"

#include <fmt/ranges.h>

#include "plan/arithmetic.hpp"

namespace tensorop {

LaunchBuilder::LaunchBuilder(std::string kernel, const Choice& choice)
    : kernel_{std::move(kernel), "", choice["group"]}, fixed_(choice["fixed"] != 0) {}

void LaunchBuilder::define(std::string_view name, std::string_view text) {
  const std::string line = fmt::format("#define {} {}\n", name, text);
  if (kernel_.definitions.find(line) == std::string::npos) kernel_.definitions += line;
}

void LaunchBuilder::define(std::string_view name, std::int64_t value) {
  define(name, value < 0 ? fmt::format("({})", value) : std::to_string(value));
}

void LaunchBuilder::define_list(std::string_view name, std::span<const std::int64_t> values) {
  std::string cases;
  for (std::size_t i = 0; i + 1 < values.size(); ++i) cases += fmt::format("(i) == {} ? {} : ", i, values[i]);
  define(fmt::format("{}(i)", name), fmt::format("({}{})", cases, values.back()));
}

void LaunchBuilder::define_access(std::string_view buffer, int element_bytes, int lanes) {
  const int chunk = element_bytes * lanes;
  define(fmt::format("{}_BYTES", buffer), element_bytes);
  define(fmt::format("{}_CHUNK", buffer), chunk);
  define(fmt::format("{}_UNIT", buffer), unit_type(chunk));
}

void LaunchBuilder::require_bits(DType type, const Limits& limits) {
  if (size_of(type) < 8) return;
  if (!limits.int64) throw unsupported("it has no 64-bit arithmetic, which {} needs here", name_of(type));
  define("WIDE_BITS", 1);
}

void LaunchBuilder::require_arithmetic(DType type, const Limits& limits) {
  require_bits(type, limits);
  if (type != DType::f64) return;
  if (!limits.float64) throw unsupported("it has no f64 arithmetic");
  define("FLOAT64", 1);
}

void LaunchBuilder::argument(std::string_view name, std::int64_t value) {
  require_indexable(std::abs(value));
  bits_argument(name, static_cast<std::uint32_t>(value));
}

void LaunchBuilder::bits_argument(std::string_view name, std::uint32_t bits) {
  define(fmt::format("arg_{}", name), fmt::format("ARGUMENT({})", arguments_.size()));
  arguments_.push_back(static_cast<std::int32_t>(bits));
}

void LaunchBuilder::arguments(std::string_view name, std::span<const std::int64_t> values) {
  define(fmt::format("arg_{}(i)", name), fmt::format("ARGUMENT({} + (i))", arguments_.size()));
  for (const std::int64_t value : values) {
    require_indexable(std::abs(value));
    arguments_.push_back(static_cast<std::int32_t>(value));
  }
}

void LaunchBuilder::bits_arguments(std::string_view name, std::span<const std::uint32_t> words) {
  arguments(name, {});
  for (const std::uint32_t word : words) arguments_.push_back(static_cast<std::int32_t>(word));
}

void LaunchBuilder::divisor(std::string_view name, std::int64_t value) {
  const std::size_t at = arguments_.size();
  define(fmt::format("arg_{}", name), fmt::format("ARGUMENT({})", at));
  define(fmt::format("over_{}(n)", name), fmt::format("DIVIDE(n, {})", at));
  push_divisor(value);
}

void LaunchBuilder::divisors(std::string_view name, std::span<const std::int64_t> values) {
  const std::size_t at = arguments_.size();
  define(fmt::format("arg_{}(i)", name), fmt::format("ARGUMENT({} + 3 * (i))", at));
  define(fmt::format("over_{}(i, n)", name), fmt::format("DIVIDE(n, {} + 3 * (i))", at));
  for (const std::int64_t value : values) push_divisor(value);
}

void LaunchBuilder::push_divisor(std::int64_t value) {
  require_indexable(value);
  const Reciprocal reciprocal(value);
  arguments_.insert(arguments_.end(), {static_cast<std::int32_t>(value),
                                       static_cast<std::int32_t>(reciprocal.multiplier), reciprocal.shift});
}

Launch LaunchBuilder::with_groups(std::vector<ValueId> buffers, std::int64_t groups) const {
  LaunchBuilder whole = *this;
  whole.arguments_.resize(round_up(std::ssize(arguments_), 4));
  whole.define("ARGUMENT_COUNT", std::ssize(whole.arguments_));
  if (fixed_) whole.define("FIXED_ARGUMENTS", fmt::format("{}", fmt::join(whole.arguments_, ", ")));
  return {.kernel = std::move(whole.kernel_),
          .arguments = std::move(whole.arguments_),
          .buffers = std::move(buffers),
          .groups = groups,
          .fast_path = fast_path_};
}

Launch LaunchBuilder::with_items(std::vector<ValueId> buffers, std::int64_t items) const {
  return with_groups(std::move(buffers), divide_up(items, kernel_.group_size));
}

std::string_view unit_type(int chunk_bytes) {
  if (chunk_bytes == 16) return "uint4";
  return chunk_bytes == 8 ? "uint2" : "uint";
}

std::string_view element_type(int bytes) {
  if (bytes == 4) return "uint";
  return bytes == 2 ? "ushort" : "uchar";
}

}  // namespace tensorop
