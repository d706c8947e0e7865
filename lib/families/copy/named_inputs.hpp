#pragma once

#include <string>
#include <vector>

#include "plan/launch_builder.hpp"

namespace tensorop {

struct NamedInput {
  std::string name;
  ValueId value;
  DType dtype = DType::f32;
  std::int64_t elements = 0;
};

/// Gives a launch the last of its buffers, each with its NAME_TYPE. Where the device cannot bind so many, the
/// smallest are first copied into one.
void read_inputs(LaunchBuilder& launch, std::vector<NamedInput> inputs, const Destination& to);

}  // namespace tensorop
