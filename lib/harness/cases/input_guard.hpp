#pragma once

#include <span>

#include "harness/cases/case_file.hpp"

namespace tensorop {

/// The file that writing `golden` reaches, once its missing folders have been made.
std::filesystem::path destination_of(const std::filesystem::path& golden);

/// Fills in each case's `expected_inputs`, from the files as they are now.
///
/// A golden that only later cases read, by the same path, is a link in a chain and may be replaced. Any other
/// file that a case reads is the user's data, as x is where one case maps x to y and the next y back to x.
void mark_expected_inputs(std::span<Case> cases);

}  // namespace tensorop
