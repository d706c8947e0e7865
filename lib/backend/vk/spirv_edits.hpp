#pragma once

// What is settled in a user's valid module before it is read and run.

#include "backend/vk/shader_interface.hpp"

namespace tensorop {

/// Without its other entries, and without what only they use.
Spirv with_one_entry(const Spirv& words, std::string_view entry);

/// With each length of a buffer's array as a constant. `buffers` are by binding.
Spirv with_true_lengths(const Spirv& words, const ShaderInterface& shader,
                        std::span<const OwnArgument* const> buffers);

/// With each buffer's members so many bytes further on.
Spirv with_lead(Spirv words, const ShaderInterface& shader, std::int64_t bytes);

/// With the closing loop that ShaderWatch describes. The module has one entry.
Spirv with_counted_rounds(const Spirv& words, std::uint32_t binding);

}  // namespace tensorop
