#pragma once

// What `show` says of a model.

#include "cli/terminal.hpp"
#include "model/model.hpp"

namespace tensorop {

std::string model_text(const Console& console, const Model& model);
Json model_json(const Model& model);

}  // namespace tensorop
