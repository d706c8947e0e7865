#pragma once

#include "harness/porting/model_comparison.hpp"
#include "report/snr_chart.hpp"

namespace tensorop {

struct JudgedModels {
  ModelComparison comparison;
  double min_snr = 0;
  bool common_only = false;

  /// The outputs decide. Never without one that was compared.
  [[nodiscard]] bool match() const;
};

Json compared_json(const JudgedModels& judged);
void print_compared(const Console& console, const JudgedModels& judged);
/// Of the whole run, and of each layer alone.
std::vector<SnrSeries> snr_of(const JudgedModels& judged);

}  // namespace tensorop
