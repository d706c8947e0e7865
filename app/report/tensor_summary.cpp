#include "report/tensor_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/formats/inline_tensor.hpp"
#include "io/text/element_text.hpp"
#include "report/table.hpp"

namespace tensorop {

std::string statistics_text(DType type, const Statistics& statistics) {
  std::string counts = fmt::format("{} zero", statistics.zeros);
  if (is_float(type))
    counts = fmt::format("{} NaN, {} infinite, {}", statistics.nans, statistics.infinities, counts);
  const bool all_finite = statistics.nans + statistics.infinities == 0;
  if (statistics.finite == 0) return all_finite ? "no elements" : counts;
  return fmt::format("min {}, max {}, mean {:.6g}, std deviation {:.6g}{}; {}",
                     format_element(type, statistics.min), format_element(type, statistics.max),
                     statistics.mean, statistics.deviation, all_finite ? "" : " (of the finite values)",
                     counts);
}

std::string histogram_text(DType type, const Statistics& statistics, std::size_t indent) {
  constexpr std::int64_t longest_bar = 40;
  const std::vector<double>& edges = statistics.edges;
  if (statistics.counts.size() < 2) return "";
  // Enough digits to tell the edges apart, however narrow the range.
  const double spread = std::max(std::abs(edges.front()), std::abs(edges.back())) / (edges[1] - edges[0]);
  const int digits = 2 + static_cast<int>(std::clamp(std::log10(spread), 1.0, 15.0));
  const auto label = [&](double edge) {
    return is_float(type) ? fmt::format("{:.{}g}", edge, digits) : fmt::format("{:.0f}", edge);
  };

  const std::int64_t fullest = *std::ranges::max_element(statistics.counts);
  TextTable table("rlrr");
  for (std::size_t bin = 0; bin < statistics.counts.size(); ++bin) {
    const std::int64_t count = statistics.counts[bin];
    const bool whole_values = !is_float(type) && bin + 1 < statistics.counts.size();
    // Rounded up, so that a lone outlier has a mark.
    const auto bar = static_cast<std::size_t>((count * longest_bar + fullest - 1) / fullest);
    table.add({label(edges[bin]), "..", label(edges[bin + 1] - (whole_values ? 1 : 0)), std::to_string(count),
               std::string(bar, '#')});
  }
  return table.text(indent);
}

void add_statistics(Json& object, DType type, const Statistics& statistics) {
  const auto if_any = [&](const Json& value) { return statistics.finite > 0 ? value : Json(); };
  object["min"] = if_any(element_json(type, statistics.min));
  object["max"] = if_any(element_json(type, statistics.max));
  object["mean"] = if_any(statistics.mean);
  object["std"] = if_any(statistics.deviation);
  object["nans"] = statistics.nans;
  object["infinities"] = statistics.infinities;
  object["zeros"] = statistics.zeros;
  object["histogram"] = {{"edges", statistics.edges}, {"counts", statistics.counts}};
}

}  // namespace tensorop
