#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace tensorop {

/// For an operator, what PyTorch and NumPy call it, or a function that it serves for.
const std::map<std::string, std::vector<std::string>>& foreign_names();

/// The one of `operators` that was most likely meant by a name such as "nn.Conv2d", "permute" or "max_pol".
std::string suggest_operator(std::string_view name, std::span<const std::string> operators);

}  // namespace tensorop
