#include "io/renames.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/text/json_text.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {

void Renames::add_pair(const std::string& from, const std::string& to) {
  const auto stars = std::ranges::count(from, '*');
  if (from.empty() || to.empty() || stars > 1 || stars != std::ranges::count(to, '*')) {
    throw bad_input("--rename has '{}={}'; wanted FROM=TO, with one * on each side or on neither",
                    printable(from, 200), printable(to, 200));
  }
  pairs_.emplace_back(from, to);
}

void Renames::add(const std::string& text) {
  if (!text.starts_with('@')) {
    const std::size_t equals = std::min(text.find('='), text.size());
    return add_pair(text.substr(0, equals), text.substr(std::min(equals + 1, text.size())));
  }
  const Json object = read_json_file(files_.emplace_back(text.substr(1)));
  if (!object.is_object() || !std::ranges::all_of(object, &Json::is_string))
    throw bad_input(R"(--rename {} is no object of names, such as {{"old": "new"}})", printable(text, 200));
  for (const auto& item : object.items()) add_pair(item.key(), item.value().get<std::string>());
}

std::string Renames::applied_to(const std::string& name) const {
  for (const auto& [from, to] : pairs_) {
    const std::size_t star = from.find('*');
    if (star == std::string::npos) {
      if (name == from) return to;
    } else if (name.size() + 1 >= from.size() && name.starts_with(from.substr(0, star)) &&
               name.ends_with(from.substr(star + 1))) {
      return std::string(to).replace(to.find('*'), 1, name.substr(star, name.size() + 1 - from.size()));
    }
  }
  return name;
}

std::vector<std::string> Renames::texts() const {
  std::vector<std::string> all;
  for (const auto& [from, to] : pairs_) all.push_back(fmt::format("{}={}", from, to));
  return all;
}

}  // namespace tensorop
