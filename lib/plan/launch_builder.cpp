#include "plan/launch_builder.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

std::string in_capitals(std::string_view name) {
  std::string upper(name);
  std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return std::toupper(c); });
  return upper;
}

}  // namespace

LaunchBuilder::LaunchBuilder(std::string_view kernel, const LaunchSettings& settings)
    : kernel_{std::string(kernel), "", settings.group}, fixed_(settings.fixed != 0) {}

void LaunchBuilder::bind(std::string_view access, std::string_view name, ValueId buffer,
                         std::string_view type) {
  declared_buffers_ += fmt::format("{0}({1}, Block{1}, {2}, {3}) ", access, buffers_.size(), type, name);
  buffers_.push_back(buffer);
}

void LaunchBuilder::reads(std::string_view name, ValueId buffer, std::string_view type) {
  bind("READ", name, buffer, type);
}

void LaunchBuilder::writes(std::string_view name, ValueId buffer, std::string_view type) {
  bind("WRITE", name, buffer, type);
  written_.push_back(buffer);
}

void LaunchBuilder::writes_linkable(ValueId buffer, int element_bytes, int lanes, bool with_operands) {
  writes_chunks("output", buffer, element_bytes, lanes);
  linkable_ = {element_bytes, lanes, with_operands};
}

void LaunchBuilder::redirect_output(ValueId buffer, int element_bytes) {
  buffers_.front() = written_.front() = buffer;
  const std::string_view type = chunk_type(std::int64_t{element_bytes} * std::exchange(linkable_, {}).lanes);
  declared_buffers_.replace(0, declared_buffers_.find(')'), fmt::format("WRITE(0, Block0, {}, output", type));
}

bool LaunchBuilder::defines(std::string_view name) const {
  return kernel_.definitions.find(fmt::format("#define {} ", name)) != std::string::npos;
}

void LaunchBuilder::define_chunks(std::string_view name, int element_bytes, int lanes) {
  define(in_capitals(name) + "_BYTES", element_bytes);
  define(in_capitals(name) + "_CHUNK", std::int64_t{element_bytes} * lanes);
}

void LaunchBuilder::reads_chunks(std::string_view name, ValueId buffer, int element_bytes, int lanes) {
  define_chunks(name, element_bytes, lanes);
  reads(name, buffer, chunk_type(std::int64_t{element_bytes} * lanes));
}

void LaunchBuilder::writes_chunks(std::string_view name, ValueId buffer, int element_bytes, int lanes) {
  define_chunks(name, element_bytes, lanes);
  writes(name, buffer, chunk_type(std::int64_t{element_bytes} * lanes));
}

void LaunchBuilder::reads_numbered(std::span<const ValueId> buffers,
                                   std::span<const std::int64_t> chunk_bytes) {
  if (buffers.empty()) return;
  std::string cases;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    reads(fmt::format("input{}", i), buffers[i], chunk_type(chunk_bytes[i]));
    const std::string access = fmt::format("OF(input{}, index, bytes)", i);
    cases += i + 1 < buffers.size() ? fmt::format("(n) == {} ? {} : ", i, access) : access;
  }
  define("INPUTS", std::ssize(buffers));
  define("NTH_INPUT(n, OF, index, bytes)", "(" + cases + ")");
}

void LaunchBuilder::reads_members(const std::vector<std::pair<std::string, std::int64_t>>& members,
                                  ValueId buffer) {
  declared_buffers_ +=
      fmt::format("layout(std430, binding = {}) readonly restrict buffer Members {{ ", buffers_.size());
  for (const auto& [name, words] : members)
    declared_buffers_ +=
        fmt::format("uint {}[{}]; ", name, name == members.back().first ? "" : std::to_string(words));
  declared_buffers_ += "}; ";
  buffers_.push_back(buffer);
}

void LaunchBuilder::prefetches(ValueId stand_in) {
  upcoming_ = {buffers_.size(), arguments_.size()};
  for (std::size_t i = 0; i < UpcomingBuffers::count; ++i) reads(fmt::format("upcoming{}", i), stand_in);
  arguments("upcoming_bytes", Shape(UpcomingBuffers::count));
  define("UPCOMING", 1);
}

void LaunchBuilder::local_array(std::string_view name, std::string_view type, std::int64_t size) {
  declared_arrays_ += fmt::format("ARRAY({}, {}, {}) ", type, name, size);
}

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

int type_number(DType type) {
  int kind = is_signed_integer(type) ? 1 : 0;
  if (is_float(type)) kind = type == DType::bf16 ? 3 : 2;
  if (type == DType::boolean) kind = 4;
  if (is_narrow(type)) kind = 5 + static_cast<int>(type) - static_cast<int>(narrow_dtypes.front());
  return 16 * kind + size_of(type);
}

void LaunchBuilder::define_type(std::string_view name, DType type) {
  define(in_capitals(name) + "_TYPE", type_number(type));
}

void LaunchBuilder::define_real(std::string_view name, DType type, double number) {
  define(name, type == DType::f64 ? fmt::format("({:.17e})", number)
                                  : fmt::format("({:.9e}f)", static_cast<float>(number)));
}

void LaunchBuilder::define_file(std::string_view name, std::string_view stem) {
  define(name, fmt::format("\"{}.inc\"", stem));
}

void LaunchBuilder::require_bits(DType type, const Features& features) {
  if (size_of(type) < 8) return;
  if (in_word_pairs(features, type)) return define("WORD_PAIRS", 1);
  if (!features.int64) throw unsupported("it has no 64-bit arithmetic, which {} needs here", name_of(type));
  define("WIDE_BITS", 1);
}

void LaunchBuilder::require_arithmetic(DType type, const Features& features) {
  require_bits(type, features);
  if (type != DType::f64) return;
  if (!features.float64) throw unsupported("it has no f64 arithmetic");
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

void LaunchBuilder::element_argument(const std::string& name, Bits bits) {
  bits_argument(name + "_low", static_cast<std::uint32_t>(bits));
  bits_argument(name + "_high", static_cast<std::uint32_t>(bits >> 32));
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

Launch LaunchBuilder::for_groups(std::int64_t groups, std::int64_t scratch_words) const {
  require_indexable(groups * kernel_.group_size);
  LaunchBuilder whole = *this;
  if (scratch_words > 0) {
    whole.define("LOCAL_WORDS", scratch_words);
    whole.declared_arrays_ += "ARRAY(uint, scratch, LOCAL_WORDS)";
  }
  const auto linkable = linkable_.lanes > 0 ? std::make_shared<const LaunchBuilder>(whole) : nullptr;
  whole.define("ENTRY", kernel_.name);
  whole.define("BUFFERS(READ, WRITE)", declared_buffers_);
  whole.define("BUFFER_COUNT", buffer_count());
  whole.define("LOCAL_ARRAYS(ARRAY)", whole.declared_arrays_);
  whole.arguments_.resize(round_up(std::ssize(arguments_), 4));
  whole.define("ARGUMENT_COUNT", std::ssize(whole.arguments_));
  if (fixed_) whole.define("FIXED_ARGUMENTS", fmt::format("{}", fmt::join(whole.arguments_, ", ")));
  return {.kernel = std::move(whole.kernel_),
          .arguments = std::move(whole.arguments_),
          .buffers = std::move(whole.buffers_),
          .written = std::move(whole.written_),
          .groups = groups,
          .follows_indices = follows_indices_,
          .fast_path = fast_path_,
          .linkable = linkable,
          .upcoming = upcoming_};
}

Launch LaunchBuilder::for_items(std::int64_t items) const {
  return for_groups(divide_up(items, kernel_.group_size));
}

std::string_view chunk_type(std::int64_t chunk_bytes) {
  if (chunk_bytes == 16) return "uint4";
  return chunk_bytes == 8 ? "uint2" : "uint";
}

std::string_view element_type(int bytes) {
  if (bytes == 4) return "uint";
  return bytes == 2 ? "ushort" : "uchar";
}

}  // namespace tensorop
