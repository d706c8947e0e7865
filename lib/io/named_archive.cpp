#include "io/named_archive.hpp"

#include <algorithm>

#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {

NamedArchive::NamedArchive(Archive archive, std::string name)
    : archive_(std::move(archive)), name_(std::move(name)) {
  // As in NumPy, the last of equal names counts.
  for (std::size_t i = 0; i < keys().size(); ++i) index_of_[keys()[i]] = i;
}

TensorSource NamedArchive::member(std::size_t index) const {
  return archive_.open(index, fmt::format("{}:{}", name_, printable(keys()[index], 200)));
}

TensorSource NamedArchive::select(const std::optional<std::string>& key) const {
  if (keys().empty()) throw bad_input("{} is an archive with no members", name_);
  if (!key) {
    if (keys().size() == 1) return member(0);
    throw bad_input("{0} has {1} members; name one as {0}:KEY. The keys are {2}", name_, keys().size(),
                    key_list());
  }
  auto found = index_of_.find(*key);
  if (found == index_of_.end() && key->ends_with(".npy"))
    found = index_of_.find(key->substr(0, key->size() - 4));
  if (found != index_of_.end()) return member(found->second);
  throw bad_input("{} has no member '{}'; did you mean '{}'? The keys are {}", name_, printable(*key),
                  printable(nearest_key(*key)), key_list());
}

std::string NamedArchive::key_list() const {
  constexpr std::size_t most = 20;
  std::string list;
  for (std::size_t i = 0; i < std::min(keys().size(), most); ++i)
    list += (i > 0 ? ", " : "") + printable(keys()[i]);
  if (keys().size() > most)
    list += fmt::format(" and {} more, which 'tensorop show' lists", keys().size() - most);
  return list;
}

// Only among its neighbours in the alphabet, since every case of a large suite may have the same mistake.
std::string NamedArchive::nearest_key(const std::string& key) const {
  constexpr std::size_t reach = 200;
  auto next = index_of_.lower_bound(key);
  for (std::size_t i = 0; i < reach && next != index_of_.begin(); ++i) --next;
  std::vector<std::string> neighbours;
  for (; next != index_of_.end() && neighbours.size() < 2 * reach; ++next) neighbours.push_back(next->first);
  return nearest_name(printable(key), neighbours);
}

}  // namespace tensorop
