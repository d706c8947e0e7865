#pragma once

#include <string>

namespace tensorop {

/// The child's side of probe_in_child: runs one fast path on a small problem, and compares it with the
/// reference.
void serve_probe(const std::string& device, const std::string& path);

}  // namespace tensorop
