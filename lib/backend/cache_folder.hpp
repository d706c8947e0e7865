#pragma once

#include <filesystem>

namespace tensorop {

/// $XDG_CACHE_HOME/tensorop or ~/.cache/tensorop, which may not exist yet. Empty where there is no home.
std::filesystem::path cache_folder();

}  // namespace tensorop
