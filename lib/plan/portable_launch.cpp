#include "plan/portable_launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "plan/arithmetic.hpp"

namespace tensorop {

PortableLaunch::PortableLaunch(const std::string& kernel, const Choice& choice)
    : LaunchBuilder(kernel, choice), group_size_(choice["group"]) {
  define("ENTRY", kernel);
}

void PortableLaunch::bind(std::string_view access, std::string_view name, ValueId buffer) {
  declarations_ += fmt::format("{0}({1}, Block{1}, {2}) ", access, buffers_.size(), name);
  buffers_.push_back(buffer);
}

void PortableLaunch::reads_members(const std::vector<std::pair<std::string, std::int64_t>>& members,
                                   ValueId buffer) {
  declarations_ +=
      fmt::format("layout(std430, binding = {}) readonly restrict buffer Members {{ ", buffers_.size());
  for (const auto& [name, words] : members)
    declarations_ +=
        fmt::format("uint {}[{}]; ", name, name == members.back().first ? "" : std::to_string(words));
  declarations_ += "}; ";
  buffers_.push_back(buffer);
}

void PortableLaunch::define_type(std::string_view name, DType type) {
  int kind = is_signed_integer(type) ? 1 : 0;
  if (is_float(type)) kind = type == DType::bf16 ? 3 : 2;
  if (type == DType::boolean) kind = 4;
  std::string upper(name);
  std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return std::toupper(c); });
  define(upper + "_TYPE", 16 * kind + size_of(type));
}

void PortableLaunch::element_argument(const std::string& name, Bits bits) {
  bits_argument(name + "_low", static_cast<std::uint32_t>(bits));
  bits_argument(name + "_high", static_cast<std::uint32_t>(bits >> 32));
}

Launch PortableLaunch::for_groups(std::int64_t groups, std::int64_t local_words) const {
  require_indexable(groups * group_size_);
  PortableLaunch whole = *this;
  whole.define("BUFFERS(READ, WRITE)", declarations_);
  whole.define("LOCAL_WORDS", local_words);
  Launch launch = whole.with_groups(buffers_, groups);
  launch.follows_indices = follows_indices_;
  return launch;
}

Launch PortableLaunch::for_items(std::int64_t items) const {
  return for_groups(divide_up(items, group_size_));
}

}  // namespace tensorop
