#pragma once

#include "editing/model_trace.hpp"
#include "model/inputs.hpp"

namespace tensorop {

/// Converts a dump's members, which have their values' shapes, to the types that they are judged in. Where
/// those are coarser than the model's, it returns the model in them, and otherwise null.
std::shared_ptr<const Model> fit_types(const ModelTrace& trace, const ModelInputs& inputs,
                                       const MemberForms& forms, Spool& spool, Members& members);

}  // namespace tensorop
