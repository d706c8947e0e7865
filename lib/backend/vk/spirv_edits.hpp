#pragma once

// What is settled in a user's valid module before it is read and run.

#include "backend/own_kernel.hpp"
#include "backend/vk/spirv.hpp"

namespace tensorop {

/// Without its other entries, and without what only they use.
Spirv with_one_entry(const Spirv& words, std::string_view entry);

/// With each length of a buffer's array as a constant. `buffers` are by binding.
Spirv with_true_lengths(const Spirv& words, std::span<const OwnArgument* const> buffers);

}  // namespace tensorop
