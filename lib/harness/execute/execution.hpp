#pragma once

#include "harness/execute/job.hpp"
#include "runtime/session.hpp"

namespace tensorop {

/// A job that is ready to run on one device, any number of times.
class Execution {
 public:
  /// Looks up the candidate, in place of any in `options`; then plans, compiles and uploads. The session must
  /// outlive this.
  Execution(Session& session, const Job& job, const KernelSelection& kernels = {},
            PrepareOptions options = {});

  KernelTime run() { return time_ = executable_.run(); }
  /// Of the latest run. Throws if a built-in kernel wrote on its guard bytes.
  [[nodiscard]] Outcome outcome() const;
  /// Takes a candidate that a search is trying, or the default if it is empty.
  void retune(const std::string& candidate);

 private:
  Executable executable_;
  Chosen asked_by_;
  KernelTime time_;
};

/// Runs a job once.
Outcome execute(Session& session, const Job& job, const KernelSelection& kernels = {},
                PrepareOptions options = {});

}  // namespace tensorop
