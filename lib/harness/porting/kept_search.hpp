#pragma once

#include "harness/porting/node_losses.hpp"

namespace tensorop {

/// Whether the outputs are near enough with these nodes wide. Each answer takes a run.
using Holds = std::function<bool(const NodeSet& kept)>;

/// The flops of a node that is a matrix product, a convolution or an attention; otherwise 0.
std::int64_t product_flops(const ModelTrace& trace, const Node& node);

/// A small set of the `candidates` that holds, where the empty one does not. It keeps ever more of those that
/// lose most, and then spends up to `spare_runs` on letting some go again. Nothing if even all do not hold.
std::optional<NodeSet> search_kept(const FloatForms& forms, const NodeSet& candidates,
                                   const NodeLosses& losses, const Holds& holds, int spare_runs);

}  // namespace tensorop
