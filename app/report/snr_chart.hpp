#pragma once

// Signal-to-noise ratios along a graph, so that the eye finds where two runs part.

#include <span>
#include <vector>

#include "cli/terminal.hpp"

namespace tensorop {

struct SnrSeries {
  struct Point {
    std::string label;
    double snr_db = 0;
    bool is_marked =
        false;  ///< Whether it failed, or is among the worst. The first few have their labels drawn.
  };

  std::string name;
  std::vector<Point> points;  ///< In the graph's order.
  bool is_joined = true;      ///< Whether each point follows from those before.
};

/// `limit` is drawn as a line.
std::string snr_svg(const std::string& title, std::span<const SnrSeries> series, std::optional<double> limit);

/// A few lines of bars, each of which is the least of some neighbours. Empty if there is little to show.
std::string snr_bars(const Console& console, const SnrSeries& series);

}  // namespace tensorop
