#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/files/input_file.hpp"
#include "io/source.hpp"

namespace tensorop {

/// A file of named tensors. One member that cannot be read leaves the others usable.
struct Archive {
  std::string format;
  std::vector<std::string> keys;
  /// Takes an index into `keys`, and what messages should call the member.
  std::function<TensorSource(std::size_t index, const std::string& name)> open;
};

Archive open_npz(const std::shared_ptr<InputFile>& file);
Archive open_safetensors(const std::shared_ptr<InputFile>& file);

}  // namespace tensorop
