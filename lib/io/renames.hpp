#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tensorop {

/// What --rename asks for.
class Renames {
 public:
  /// Takes FROM=TO, with one `*` on each side or on neither; or @FILE, a JSON object of such pairs.
  void add(const std::string& text);

  /// By the first pair that matches. A name that none matches stays.
  [[nodiscard]] std::string applied_to(const std::string& name) const;
  /// Each as FROM=TO.
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return files_; }

 private:
  void add_pair(const std::string& from, const std::string& to);

  std::vector<std::pair<std::string, std::string>> pairs_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace tensorop
