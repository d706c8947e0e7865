#include "model/members.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <unordered_set>

#include "io/tensor_folder.hpp"
#include "model/member_forms.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::string without_port(const std::string& name) {
  return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

/// Its words, with `gap` between them.
std::string without_punctuation(const std::string& name, std::string_view gap) {
  std::string key;
  bool in_gap = false;
  for (const unsigned char letter : name) {
    const bool is_mark = letter < 128 && std::isalnum(letter) == 0;
    if (!is_mark) key.append(in_gap && !key.empty() ? gap : "").push_back(static_cast<char>(letter));
    in_gap = is_mark;
  }
  return key;
}

/// Finds the value that a name differs from only in punctuation or a final ":0".
class SimilarNames {
 public:
  explicit SimilarNames(const Model& model) {
    for (const auto& [name, slot] : model.slots) {
      for (const Key& key : keys_of(name)) values_[key].insert(name);
    }
  }

  /// The nearest likeness decides, so that "layer1_1" is "layer1.1" even beside "layer11".
  [[nodiscard]] std::optional<std::string> only_one_like(const std::string& name) const {
    std::map<int, std::set<std::string>> by_likeness;
    for (const Key& key : keys_of(name)) {
      if (values_.contains(key)) by_likeness[key.first].merge(std::set(values_.at(key)));
    }
    if (by_likeness.empty() || by_likeness.begin()->second.size() != 1) return std::nullopt;
    return *by_likeness.begin()->second.begin();
  }

 private:
  using Key = std::pair<int, std::string>;

  static std::vector<Key> keys_of(const std::string& name) {
    std::vector<Key> keys{{0, without_port(name)}};
    for (const std::string& form : {name, without_port(name)}) {
      keys.emplace_back(1, without_punctuation(form, " "));
      keys.emplace_back(2, without_punctuation(form, ""));
    }
    return keys;
  }

  std::map<Key, std::set<std::string>> values_;
};

bool names_an_element(const Model& model, const std::string& name) {
  const std::size_t dot = name.rfind('.');
  const auto is_its_sequence = [&](const Port& port) {
    return port.is_sequence && port.name == name.substr(0, dot);
  };
  return dot != std::string::npos && parse_number<std::size_t>(name.substr(dot + 1)) &&
         (std::ranges::any_of(model.graph.inputs, is_its_sequence) ||
          std::ranges::any_of(model.graph.outputs, is_its_sequence));
}

void match_names(const Model& model, Members& members) {
  std::unordered_set<std::string> inner;
  for (const Node& outer : model.graph.nodes) {
    for (const auto& [attribute, graph] : outer.graphs) {
      for (const Node* node : all_nodes(*graph)) {
        for (const Slot slot : node->outputs) {
          if (slot != no_slot)
            inner.insert({model.values[slot].name, outer.name + "/" + model.values[slot].name});
        }
      }
    }
  }
  std::optional<SimilarNames> similar;
  std::map<std::string, std::vector<std::string>> claims;
  MemberRecord& record = members.record;
  for (const auto& [name, source] : members.sources) {
    if (model.slots.contains(name) || names_an_element(model, name)) continue;
    if (inner.contains(name)) {
      record.in_subgraphs.push_back(name);
      continue;
    }
    const std::optional<std::string> value =
        (similar ? *similar : similar.emplace(model)).only_one_like(name);
    (value && !members.sources.contains(*value) ? claims[*value] : record.unmatched).push_back(name);
  }
  for (const auto& [value, names] : claims) {
    if (names.size() > 1) std::ranges::copy(names, std::back_inserter(record.unmatched));
    if (names.size() > 1) continue;
    members.sources[value] = members.sources.extract(names.front()).mapped();
    record.matched.emplace_back(names.front(), value);
  }
}

std::string some_of(const std::vector<std::string>& entries) {
  // Short names leave room for more.
  const std::size_t most = entries.front().size() > 30 ? 1 : 3;
  return fmt::format("{}{}", fmt::join(std::span(entries).first(std::min(entries.size(), most)), ", "),
                     entries.size() > most ? fmt::format(" and {} more", entries.size() - most) : "");
}

}  // namespace

std::vector<std::string> MemberRecord::notes() const {
  const auto quoted = [](const std::string& name) { return "'" + printable(name, 200) + "'"; };
  std::vector<std::string> lines;
  const auto add = [&](const std::string& sentence, const auto& list, const auto& text_of) {
    if (list.empty()) return;
    std::vector<std::string> entries;
    std::ranges::transform(list, std::back_inserter(entries), text_of);
    const std::string members = fmt::format("{} of {}", counted(std::ssize(list), "member"), path);
    lines.push_back(fmt::format(fmt::runtime(sentence), members) + ": " + some_of(entries));
  };
  add("matched {} by names that differ only in punctuation", matched,
      [&](const auto& pair) { return quoted(pair.first) + " as " + quoted(pair.second); });
  add("the model has no value for {}", unmatched, quoted);
  add("values inside subgraphs are checked only through their node's outputs, which leaves out {}",
      in_subgraphs, quoted);
  add("transposed {} to the model's layout", transposed, quoted);
  add("raw files do not show their layout; give --layout nhwc if the channels are last in {}", assumed_layout,
      quoted);
  add("converted {} from another float type", converted, quoted);
  if (judged_in) lines.push_back(fmt::format("{} is judged in {}", path, name_of(*judged_in)));
  if (judged_in && !overflowed.empty()) {
    lines.push_back(
        fmt::format("{} has infinities, first in {}. A node that overflows in {} still passes; `autocast` "
                    "keeps it in f32",
                    path, quoted(overflowed), name_of(*judged_in)));
  }
  return lines;
}

Members open_members(const Model& model, const std::string& path, const Renames& renames,
                     std::vector<std::filesystem::path>& files) {
  std::error_code error;
  const bool is_folder = std::filesystem::is_directory(path, error);
  const SourceListing listing = is_folder ? list_folder(path) : list_sources(path);
  if (listing.archive_format.empty())
    throw bad_input("{} is a single tensor; wanted an archive or a folder of named ones", path);
  files.emplace_back(path);
  Members members{.record = {path}};
  std::set<std::string> renamed;
  for (const SourceListing::Entry& entry : listing.entries) {
    if (!entry.source) throw bad_input("{}", entry.error);
    if (is_folder) files.emplace_back(entry.source->name);
    const std::string name = renames.applied_to(entry.key);
    if (name != entry.key && !renamed.insert(name).second)
      throw bad_input("--rename gives two members of {} the name '{}'", path, printable(name, 200));
    if (name == entry.key && renamed.contains(name)) continue;
    const auto [place, is_new] = members.sources.try_emplace(name, *entry.source);
    if (!is_new && name == entry.key && is_raw(*entry.source) && is_raw(place->second))
      throw bad_input("{} and {} are both the member '{}'", place->second.name, entry.source->name,
                      printable(name, 200));
    // A file that says what it holds comes before a raw one.
    if (name != entry.key || !is_raw(*entry.source)) place->second = *entry.source;
  }
  match_names(model, members);
  return members;
}

}  // namespace tensorop
