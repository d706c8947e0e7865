#pragma once

// Compiles programs side by side. A driver's compiler uses one core and holds a lock, and PoCL finishes its
// work only at the first launch. So other processes of this program each run an operation on zeros, which
// leaves its programs in the caches. Whatever goes wrong in them only costs time.

#include "runtime/session.hpp"

namespace tensorop {

/// `tensorop FLAG DEVICE` is such a process.
inline constexpr const char* compiler_flag = "--compile-for";

struct CompileJob {
  Operation operation;
  std::string candidate;
};

/// Returns when the jobs are done. Starts nothing for one job, or on one core.
void compile_side_by_side(const DeviceInfo& device, std::span<const CompileJob> jobs,
                          const ProgressReport& progress);

/// Takes jobs from standard input, until that ends.
void serve_compile_jobs(const std::string& device);

}  // namespace tensorop
