#pragma once

#include "runtime/job.hpp"

namespace tensorop {

/// What a Job does, on a driver's device or on the reference.
class Job::Engine {
 public:
  virtual ~Engine() = default;
  virtual void retune(const std::string& candidate) = 0;
  virtual KernelTime run() = 0;
  virtual Tensor download(int output, Range range) = 0;

  Operation operation;
  std::vector<std::string> kernels;
  std::string tuning;
  JobPhases phases;
};

std::unique_ptr<Job::Engine> make_device_engine(const Target& target, const Operation& operation,
                                                std::span<const Tensor> inputs, const JobOptions& options);

std::unique_ptr<Job::Engine> make_windowed_engine(const Target& target, const Operation& operation,
                                                  std::span<const Tensor> inputs, const JobOptions& options);

}  // namespace tensorop
