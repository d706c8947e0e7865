#pragma once

#include <map>
#include <optional>
#include <string>

#include "io/formats/archive.hpp"

namespace tensorop {

/// An archive whose members are found by key. Several threads may use one.
class NamedArchive {
 public:
  /// `name` is what messages call the file.
  NamedArchive(Archive archive, std::string name);

  [[nodiscard]] const std::string& format() const { return archive_.format; }
  [[nodiscard]] const std::vector<std::string>& keys() const { return archive_.keys; }

  /// Takes an index into `keys`.
  [[nodiscard]] TensorSource member(std::size_t index) const;
  /// An only member needs no key.
  [[nodiscard]] TensorSource select(const std::optional<std::string>& key) const;

 private:
  [[nodiscard]] std::string key_list() const;
  [[nodiscard]] std::string nearest_key(const std::string& key) const;

  Archive archive_;
  std::string name_;
  std::map<std::string, std::size_t> index_of_;
};

}  // namespace tensorop
