#pragma once

#include "harness/execute/execution.hpp"

namespace tensorop {

/// Runs a user's kernel on other random inputs, where one that was right only by luck or by rote goes wrong.
/// Finds nothing where the job has no second draw. An input whose new values are refused keeps its first
/// ones.
Findings check_second_draw(Session& session, const Job& job);

}  // namespace tensorop
