#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/device_info.hpp"
#include "backend/kernel.hpp"
#include "plan/choice.hpp"
#include "plan/fast_path.hpp"
#include "plan/problem.hpp"

namespace tensorop {

class LaunchBuilder;

/// Buffers that a kernel only brings to the cache, for later launches. Their sizes are 0 until a replay sets
/// them.
struct UpcomingBuffers {
  static constexpr std::size_t count = 3;
  std::size_t first_buffer = 0;
  std::size_t first_argument = 0;  ///< Of the sizes, in bytes.
};

struct Launch {
  Kernel kernel;
  Arguments arguments;
  std::vector<ValueId> buffers;  ///< In the kernel's order: its output, its inputs, then any others.
  std::vector<ValueId> written;  ///< Those of them that it may write.
  std::int64_t groups = 0;
  /// Whether it may take addresses from what earlier launches wrote, which must then have run whole.
  bool follows_indices = false;
  double group_work = 0;         ///< A group's operations, where the operator's `flops` leave them out.
  std::int64_t first_group = 0;  ///< Where it is a slice of a longer launch.
  bool ends_job = false;  ///< Whether the queue is flushed after it, which restarts a watchdog's clock.
  FastPath fast_path = FastPath::none;
  std::string choice;  ///< As text, that of the step which it belongs to.
  /// What it was built from, if an element-wise formula can be linked to its output.
  std::shared_ptr<const LaunchBuilder> linkable;
  bool once = false;  ///< Whether it reads only constants, so that a repeated run can do without it.
  std::optional<UpcomingBuffers> upcoming;
};

using TableWriter = std::function<void(std::int64_t offset, std::span<const std::byte>)>;

/// A buffer between launches, or a table from the host.
struct Temporary {
  std::int64_t bytes = 0;
  std::vector<std::byte> contents;
  /// Whether launches change the contents, and restore them only by running to their end.
  bool counters = false;
  /// In place of `contents`, for a table as large as the data. Every run has it written in pieces, which
  /// counts in the run's time.
  std::function<void(const TableWriter&)> fill;

  template <typename Element>
  static Temporary holding(const std::vector<Element>& table) {
    const auto bytes = std::as_bytes(std::span(table));
    return {std::ssize(bytes), {bytes.begin(), bytes.end()}};
  }
};

/// All that a back end needs to run an operator. Running it again gives the same result.
struct Plan {
  std::vector<Launch> launches;
  std::vector<Temporary> temporaries;  ///< The lowering's own come first.

  ValueId add_temporary(Temporary buffer) {
    temporaries.push_back(std::move(buffer));
    return ValueId::temporary(static_cast<int>(temporaries.size()) - 1);
  }
};

/// Where a problem's launches go, and the values that they use.
struct Destination {
  const Features& features;
  Plan& plan;
  std::vector<ValueId> reads;
  std::vector<ValueId> writes;
};

/// Solves a part of a larger problem in the default way.
template <typename Part>
void emit_part(const Part& part, ValueId source, ValueId target, const Destination& whole) {
  Destination to{whole.features, whole.plan, {source}, {target}};
  emit(part, choices(part, whole.features).front(), to);
}

/// The ways to solve a problem on a device, the default first. Throws `unsupported` where there is none.
/// `excluded` has kernels' names and the texts of single choices, which are left out.
std::vector<Choice> choices_for(const Problem& problem, const Features& features,
                                std::span<const std::string> excluded = {});

/// Adds a step's launches to a plan. `choice` is one of choices_for.
void add_step(const Step& step, const Choice& choice, const Features& features, Plan& plan);

/// Sets `once` on the launches that only fill temporaries from the inputs that are `constant`.
void mark_constant_launches(Plan& plan, const std::vector<bool>& constant);

}  // namespace tensorop
