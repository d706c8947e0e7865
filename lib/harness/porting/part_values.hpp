#pragma once

#include <unordered_set>

#include "editing/part_writer.hpp"
#include "harness/models/plain_run.hpp"

namespace tensorop {

/// The model's inputs that have values.
std::set<Slot> given_slots(const ModelInputs& inputs);

struct WantedValues {
  std::unordered_set<Slot> slots;
  NodePlaces nodes;                       ///< Those that have to run for them.
  const NamedSources* goldens = nullptr;  ///< The run goes on from these, and also past a node that fails.

  void add_ends_of(const ModelPart& part);
};

/// Runs the reference, and keeps those values.
PartValues reference_values(const ModelParts& parts, const ModelInputs& inputs, const WantedValues& wanted,
                            const RunPlace& place);

/// Whether they have all of a part's.
bool has_ends_of(const PartValues& values, const ModelPart& part);

}  // namespace tensorop
