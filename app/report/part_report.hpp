#pragma once

// What `extract` and `bisect` say of the folder that they have written.

#include "cli/terminal.hpp"
#include "harness/porting/extract.hpp"

namespace tensorop {

Json part_json(const PartSummary& part);
void print_part(const Console& console, const PartSummary& part);

}  // namespace tensorop
