#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "backend/device_info.hpp"
#include "backend/kernel.hpp"
#include "plan/choice.hpp"
#include "plan/problem.hpp"

namespace tensorop {

/// One of a job's buffers.
struct Slot {
  enum class Kind { input, output, scratch };
  Kind kind = Kind::input;
  int index = 0;
};

struct Launch {
  Kernel kernel;
  Arguments arguments;
  std::vector<Slot> buffers;  ///< In the kernel's order: its output, its inputs, then any others.
  std::int64_t groups = 0;
  std::shared_ptr<const Launch> fallback;  ///< Does the same, for a driver that cannot build this kernel.
};

/// A buffer between launches, or a table from the host.
struct Scratch {
  std::int64_t bytes = 0;
  std::vector<std::byte> contents;

  template <typename Element>
  static Scratch holding(const std::vector<Element>& table) {
    const auto bytes = std::as_bytes(std::span(table));
    return {std::ssize(bytes), {bytes.begin(), bytes.end()}};
  }
};

/// All that a back end needs to run an operator. Running it again gives the same result.
struct Plan {
  std::vector<Launch> launches;
  std::vector<Scratch> scratch;

  Slot add_scratch(Scratch buffer) {
    scratch.push_back(std::move(buffer));
    return {Slot::Kind::scratch, static_cast<int>(scratch.size()) - 1};
  }
};

/// The ways to solve a problem on a device, the default first. Throws `unsupported` where there is none.
std::vector<Choice> choices_for(const Problem& problem, const Limits& limits);

/// Adds a step's launches to a plan. `choice` is one of choices_for.
void add_step(const Step& step, const Choice& choice, const Limits& limits, Plan& plan);

}  // namespace tensorop
