#pragma once

#include <string>

namespace tensorop {

/// A tuning as any release stored it, with today's names for its kernels and settings.
std::string with_current_names(const std::string& tuning);

}  // namespace tensorop
