#pragma once

#include "harness/models/plain_run.hpp"

namespace tensorop {

/// Another runtime's values, in the layouts and the types that a model has for them.
struct FittedDump {
  NamedSources goldens;
  MemberRecord record;
  /// Where they are of a coarser float type than the model's, the model in that type. They are then its
  /// values.
  std::shared_ptr<const Model> narrowed;
};

/// It infers the values' shapes, and runs the model on `host` only if the dump needs some that follow from
/// data.
FittedDump fit_dump(const Model& model, const ModelInputs& inputs, Members members, const MemberForms& forms,
                    const Target& host);

}  // namespace tensorop
