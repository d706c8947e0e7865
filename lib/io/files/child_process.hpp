#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "io/files/descriptor.hpp"

namespace tensorop {

inline constexpr const char* this_program = "/proc/self/exe";

/// Starts `program` with these words after its name. Its standard input is `channel`, which may be a socket
/// that it answers on, and what it prints is thrown away. 0 if it did not start.
pid_t start_child(const std::string& program, std::vector<std::string> words, const Descriptor& channel);

/// Kills a child. One that is stuck inside a driver may never go, so the wait for it is short.
void end_child(pid_t child);

}  // namespace tensorop
