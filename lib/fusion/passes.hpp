#pragma once

#include "backend/device_info.hpp"
#include "ops/graph/grouping.hpp"

namespace tensorop::fusion {

struct Options {
  /// Whether convolutions are quicker channels-last, and products with their weights' rows along K.
  bool for_tiles = true;
  bool with_literals = true;  ///< As `grouped` takes it.

  static Options for_device(const Features& features) { return {.for_tiles = !features.serial_items}; }
};

/// With the patterns applied, in their fixed order.
Graph optimized(const Graph& graph, const Options& options);

}  // namespace tensorop::fusion
