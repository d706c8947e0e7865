#pragma once

#include <functional>

namespace tensorop {

/// Does `work` in a silent copy of this process, and says whether that lived to the end; also yes where no
/// copy can be made. The work must need no other thread, and only what it writes to files lasts.
/// SIGCHLD must not be ignored.
bool survives(const std::function<void()>& work);

}  // namespace tensorop
