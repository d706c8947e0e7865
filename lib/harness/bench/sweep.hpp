#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/cases/request.hpp"

namespace tensorop {

struct Sweep {
  std::string name;
  std::vector<std::string> values;
};

/// Reads "K=1,2,4", "K=1..8", "K=64..4096:64" or "K=64..4096:x2".
Sweep parse_sweep(std::string_view text);

/// One sweep's value at one point.
struct Binding {
  std::string name;
  std::string value;
};

struct SweepPoint {
  Request request;
  std::vector<Binding> bindings;
};

/// Whether the request has the sweep's {NAME} in an input, a parameter or its own kernel's flags.
bool mentions(const Request& request, const Sweep& sweep);

/// The request at every combination of the sweeps that it mentions; the last sweep varies fastest.
std::vector<SweepPoint> expand_sweeps(const Request& request, std::span<const Sweep> sweeps);

}  // namespace tensorop
