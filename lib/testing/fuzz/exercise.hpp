#pragma once

#include <cstdlib>

#include "io/formats/npy.hpp"
#include "io/source.hpp"
#include "io/text/array_text.hpp"
#include "tensor/error.hpp"

namespace tensorop {

/// Whatever the bytes, the only way to fail is as bad input.
template <typename Parse>
void accept_refusal(const Parse& parse) {
  try {
    parse();
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input) throw;
  }
}

/// Loads a source of modest size, which must be what its header said and must get a header that reads back.
inline void exercise(const TensorSource& source) {
  if (source.info.bytes() > 1 << 16) return;
  const Tensor tensor = source.load();
  const std::string header = npy_header(tensor.info());
  const auto prefix = [&](std::int64_t count) { return header.substr(0, static_cast<std::size_t>(count)); };
  if (read_npy_header(prefix, "header").info != source.info) std::abort();
  if (tensor.elements() <= 16 && format_array(tensor).empty()) std::abort();
}

}  // namespace tensorop
