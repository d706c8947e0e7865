#pragma once

#include "plan/launch_builder.hpp"

namespace tensorop {

/// For a kernel in portable/, whose buffers are declared by the names that are given here.
class PortableLaunch : public LaunchBuilder {
 public:
  PortableLaunch(const std::string& kernel, const Choice& choice);

  void reads(std::string_view name, ValueId buffer) { bind("READ", name, buffer); }
  void writes(std::string_view name, ValueId buffer) { bind("WRITE", name, buffer); }
  /// One buffer as several arrays, each with its length in words. Only GLSL has this.
  void reads_members(const std::vector<std::pair<std::string, std::int64_t>>& members, ValueId buffer);
  [[nodiscard]] std::int64_t buffer_count() const { return std::ssize(buffers_); }
  /// NAME_TYPE, as elements.inc takes it.
  void define_type(std::string_view name, DType type);
  /// arg_NAME_low and arg_NAME_high.
  void element_argument(const std::string& name, Bits bits);

  /// Says that no address depends on what an earlier launch wrote.
  void reads_only_data() { follows_indices_ = false; }

  [[nodiscard]] Launch for_groups(std::int64_t groups, std::int64_t local_words = 1) const;
  [[nodiscard]] Launch for_items(std::int64_t items) const;

 private:
  void bind(std::string_view access, std::string_view name, ValueId buffer);

  int group_size_;
  bool follows_indices_ = true;
  std::string declarations_;
  std::vector<ValueId> buffers_;
};

}  // namespace tensorop
