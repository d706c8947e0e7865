#pragma once

#include "harness/compare/closeness.hpp"
#include "harness/models/plain_run.hpp"

namespace tensorop {

struct ComparedModel {
  const Model& model;
  const ModelInputs& inputs;
};

struct ModelComparison {
  struct Output {
    std::string name;
    TensorInfo actual;
    TensorInfo expected;
    Closeness closeness;
  };
  struct SharedValue {
    std::string name;
    const Node* node = nullptr;  ///< The second model's.
    Closeness whole;             ///< With each model on its own.
    /// With the first going on from the second's values, so that only the nodes since the last shared ones
    /// count.
    std::optional<Closeness> alone;
  };

  std::vector<Output> outputs;
  std::vector<std::string> unpaired_outputs;
  std::vector<SharedValue> values;        ///< In the first model's order.
  std::vector<std::string> incomparable;  ///< Of one name, but of other shapes, or integers without a scale.
};

/// Outputs are paired by name, or by place if no name is the same.
ModelComparison compare_models(const ComparedModel& actual, const ComparedModel& expected,
                               const RunPlace& place);

}  // namespace tensorop
