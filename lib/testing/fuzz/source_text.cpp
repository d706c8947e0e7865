// The text that names a tensor: rand:, inline JSON, and the splitting of paths, which are never opened.

#include "exercise.hpp"

namespace tensorop {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  accept_refusal([&] {
    if (!source_file(text)) exercise(open_source(text));
  });
  return 0;
}

}  // namespace tensorop
