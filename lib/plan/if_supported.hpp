#pragma once

// Planning throws `unsupported` for what a device cannot take. These are for callers with something else to
// try.

#include <optional>

#include "tensor/error.hpp"

namespace tensorop {

template <typename Work>
auto if_supported(const Work& work) -> std::optional<decltype(work())> try {
  return work();
} catch (const Error& error) {
  if (error.code() != ExitCode::unsupported) throw;
  return std::nullopt;
}

template <typename Work>
bool is_supported(const Work& work) {
  const auto finishes = [&] {
    work();
    return true;
  };
  return if_supported(finishes).has_value();
}

}  // namespace tensorop
