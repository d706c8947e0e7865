#pragma once

#include "harness/execute/chain.hpp"
#include "harness/runners/run_options.hpp"

namespace tensorop {

/// Tells a request how many outputs -o and --expect ask for, and returns the golden for each that has one.
std::vector<std::string> ask_for_outputs(Request& request, const RunOptions& options);

/// Where the last step of a `run` ends: its goldens and its output files. Opening them reads only headers,
/// and refuses what cannot be written.
class RunEnds {
 public:
  RunEnds(const Request& request, const Chain& chain, const OpenRequest& last,
          std::span<const std::string> goldens, const RunOptions& options);

  [[nodiscard]] const std::vector<TensorSource>& goldens() const { return goldens_; }
  OutputFiles& files() { return files_; }
  /// May be fewer than the outputs.
  [[nodiscard]] std::vector<std::string> paths() const;
  /// Room for an output, whether or not it is saved.
  TensorOutput start(std::size_t index, const TensorInfo& info, Spool& spool);

 private:
  std::vector<TensorSource> goldens_;
  OutputFiles files_;
  std::vector<OutputPlace> places_;
};

}  // namespace tensorop
