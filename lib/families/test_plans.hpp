#pragma once

// For the tests of the families' planners.

#include <doctest/doctest.h>

#include "plan/plan.hpp"
#include "tensor/error.hpp"

namespace tensorop {

inline constexpr Features least_gles;
inline constexpr Features large_gpu = in_opencl({.max_buffer_bytes = std::int64_t{1} << 34,
                                                 .max_group_size = 1024,
                                                 .local_memory_bytes = 49152,
                                                 .max_buffers = 16,
                                                 .compute_units = 100,
                                                 .int64 = true,
                                                 .float64 = true});

inline Plan plan_of(const Problem& problem, const Choice& choice, const Features& features,
                    std::size_t outputs = 1, std::size_t inputs = 1) {
  Plan plan;
  add_step(step_on(problem, inputs, outputs), choice, features, plan);
  return plan;
}

inline Launch default_launch(const Problem& problem, const Features& features) {
  return plan_of(problem, choices_for(problem, features).front(), features).launches.front();
}

inline bool defines(const Launch& launch, const std::string& definition) {
  return launch.kernel.definitions.find("#define " + definition + "\n") != std::string::npos;
}

/// What planning the default choice exits with.
inline ExitCode code_of(const Problem& problem, const Features& features) {
  try {
    default_launch(problem, features);
    return ExitCode::ok;
  } catch (const Error& error) {
    return error.code();
  }
}

inline void check_within_least_gles(const Problem& problem) {
  for (const Choice& choice : choices_for(problem, least_gles)) {
    CAPTURE(choice.text());
    for (const Launch& launch : plan_of(problem, choice, least_gles, 2).launches) {
      CHECK(launch.kernel.group_size <= least_gles.max_group_size);
      CHECK(std::ssize(launch.buffers) <= least_gles.max_buffers);
    }
  }
}

}  // namespace tensorop
