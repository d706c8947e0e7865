#pragma once

namespace tensorop {

/// PoCL compiles through files, and has no device where its cache folder cannot be written. In that case this
/// gives it a temporary folder, until the process exits. Call it before OpenCL is loaded.
void make_room_for_pocl();

}  // namespace tensorop
