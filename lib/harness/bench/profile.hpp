#pragma once

#include "harness/bench/latency.hpp"
#include "harness/bench/measurement.hpp"

namespace tensorop {

/// A model as cases to time.
struct ModelProblems {
  std::vector<BenchCase> cases;  ///< One for each distinct problem, with the tensors of its first node.
  std::vector<std::string> host_nodes;
};

/// Runs the model once. Only the nodes that are `wanted` are taken. In a fused model, work on constants is
/// left out.
ModelProblems distinct_problems(ModelSetup& setup, ModelRunner& runner,
                                const std::function<bool(const Node&)>& wanted);

/// Where the time goes on one device.
struct Profile {
  struct Row {
    const BenchCase* subject = nullptr;
    const Measurement* measurement = nullptr;
    double seconds = 0;  ///< Of all its runs; 0 where it was not timed.
  };
  struct Operator {
    std::string name;
    std::int64_t count = 0;
    double seconds = 0;
    double seconds_at_limit = 0;  ///< What it would take at the device's limits; 0 where those are not known.
  };

  MeasuredDevice device;
  double seconds = 0;
  std::int64_t untimed = 0;  ///< Nodes that failed or are unsupported, and so are not in `seconds`.
  std::vector<Row> rows;     ///< The longest first, as the operators are.
  std::vector<Operator> operators;
  std::optional<Latency> latency;  ///< Nothing unless the device ran every row.

  [[nodiscard]] double share(double part) const { return seconds > 0 ? part / seconds : 0; }
};

/// One for each device. They point into `results`.
std::vector<Profile> profiles_of(std::span<const BenchResult> results);

/// The operators of all, by the sum of their shares. Only names and counts mean anything.
std::vector<Profile::Operator> operators_of(std::span<const Profile> profiles);

/// "1x64x56x56, 64x64x3x3": the first inputs' shapes.
std::string shapes_text(const Operation& operation);

/// An SVG chart of each layer's share of the time, and of how much of that the device's limits explain.
std::string profile_svg(const std::string& model, std::span<const Profile> profiles);

}  // namespace tensorop
