#pragma once

#include "model/call.hpp"
#include "runtime/session.hpp"

namespace tensorop {

/// Where a call ran.
enum class Place { device, host, stand_in };

/// One call's outputs, which stay where they were computed.
struct Computed {
  std::vector<Value> outputs;
  Place place = Place::device;
  std::vector<std::string> kernels;
  double seconds = 0;   ///< In the kernels.
  std::string refusal;  ///< Why the reference stood in.
};

/// Runs a model's calls on one device, and its bookkeeping on the host.
class Placement {
 public:
  /// `host` is a session of the reference. With `may_stand_in`, it also runs what the device cannot.
  Placement(Session& device, Session& host, bool may_stand_in = false)
      : device_(device), host_(host), may_stand_in_(may_stand_in) {}

  Computed compute(const Call& call, const PrepareOptions& options = {.timed = false});

 private:
  Session& device_;
  Session& host_;
  bool may_stand_in_;
};

/// The reference's outputs. Of a view or a shape, the input is not downloaded.
std::vector<Value> compute_on_host(Session& host, const Call& call);

}  // namespace tensorop
