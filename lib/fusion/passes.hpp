#pragma once

#include "backend/device_info.hpp"
#include "fusion/graph.hpp"

namespace tensorop::fusion {

struct Options {
  /// Whether convolutions are quicker channels-last, and products with their weights' rows along K.
  bool for_tiles = true;
  /// Whether a formula takes constants of one element as numbers. They then keep their type.
  bool with_literals = true;

  static Options for_device(const Features& features) { return {.for_tiles = !features.serial_items}; }
};

/// With the patterns applied, in their fixed order.
Graph optimized(const Graph& graph, const Options& options);

/// With each op one launch, or nearly: a group or a plain operation, on whole values.
Graph grouped(const Graph& given, const Options& options);

}  // namespace tensorop::fusion
