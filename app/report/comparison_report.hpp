#pragma once

// What `compare` prints.

#include "harness/compare/closeness.hpp"
#include "harness/compare/compare.hpp"
#include "report/report.hpp"
#include "report/snr_chart.hpp"

namespace tensorop {

struct ComparedPair {
  std::string name;  ///< Of a member.
  Comparison comparison;
  std::optional<Closeness> closeness;  ///< None where the shapes differ.
  std::optional<double> min_snr;

  [[nodiscard]] bool match() const {
    return min_snr ? closeness && closeness->snr_db() >= *min_snr : comparison.match();
  }
};

struct ComparedArchives {
  std::vector<ComparedPair> members;
  std::vector<std::string> only_in_actual;
  std::vector<std::string> only_in_expected;
  std::vector<std::string> unreadable;
  bool common_only = false;

  [[nodiscard]] const ComparedPair* first_mismatch() const;
  /// Never without a member that was compared.
  [[nodiscard]] bool match() const;
};

Json compared_json(const ComparedPair& pair);
Json compared_json(const ComparedArchives& archives);

void print_compared(const Console& console, const ComparedPair& pair);
SnrSeries snr_of(const ComparedArchives& archives);

/// `quiet` leaves out the rows that match, and so does a long table.
void print_compared(const Console& console, const ComparedArchives& archives, bool quiet);

}  // namespace tensorop
