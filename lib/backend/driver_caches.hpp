#pragma once

#include <filesystem>

// PoCL compiles through files in a cache of its own, and fails where those are damaged or cannot be written.

namespace tensorop {

/// PoCL aborts if POCL_CACHE_DIR is set but empty. Call this before it is loaded.
void drop_empty_pocl_cache_variable();

std::filesystem::path pocl_cache_folder();

/// Call this once PoCL has started. Its failures then say what to do about its cache.
void advise_on_pocl_cache();

}  // namespace tensorop
