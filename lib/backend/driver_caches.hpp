#pragma once

#include <filesystem>

// Drivers keep caches of their own, and fail where those cannot be written. Call these before one is loaded.

namespace tensorop {

/// PoCL compiles through files. Where its cache folder is read-only or full, this gives it the user's own
/// `tensorop-pocl-UID` in a temporary folder. That is kept, so no way of ending leaves more than the one.
void make_room_for_pocl();

std::filesystem::path pocl_cache_folder();

/// PoCL aborts on a cut-short file in its cache, at every run. Call this once it has started, so that the
/// user is told which folder to clear.
void advise_on_pocl_cache();

/// Mesa maps its cache's index, and dies of SIGBUS on a full disk. There, this turns the cache off.
void keep_mesa_off_a_full_disk();

}  // namespace tensorop
