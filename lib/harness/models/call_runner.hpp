#pragma once

#include "harness/execute/execution.hpp"
#include "model/host_calls.hpp"

namespace tensorop {

/// Where a call ran.
enum class Place { device, host, stand_in };

struct CallOutcome : Outcome {
  Place place = Place::device;
  std::string refusal;  ///< Why the reference stood in.
};

Job job_of(const Call& call, const StatedTolerance& tolerance = {});

/// Runs a model's calls on one device, and its bookkeeping on the host.
class CallRunner {
 public:
  /// `host` is a session of the reference. With `may_stand_in`, it also runs what the device cannot.
  CallRunner(Session& device, Session& host, KernelSelection kernels, bool may_stand_in = false)
      : device_(device), host_(host), kernels_(std::move(kernels)), may_stand_in_(may_stand_in) {}

  CallOutcome run(const Call& call, const PrepareOptions& options = {.timed = false});

 private:
  Session& device_;
  Session& host_;
  KernelSelection kernels_;
  bool may_stand_in_;
};

}  // namespace tensorop
