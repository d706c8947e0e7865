#include "harness/compare/compare_report.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "io/formats/inline_tensor.hpp"
#include "io/text/element_text.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// Three digits, rounded up, so that the figure passes when it is typed back in.
std::string rounded_up(double value) {
  std::string text = fmt::format("{:.3g}", value);
  for (double raised = value; parse_number<double>(text).value_or(HUGE_VAL) < value;) {
    raised = std::nextafter(raised * 1.001, HUGE_VAL);
    text = fmt::format("{:.3g}", raised);
  }
  return text;
}

/// The check multiplies where the relative error was found by dividing, which can round the other way.
double passing_rtol(const Comparison& comparison) {
  const double rtol = comparison.relative.error;
  return rtol == 0 ? 0 : rtol * (1 + 0x1p-50);
}

std::string passing_tolerances(const Comparison& comparison) {
  if (comparison.non_finite_mismatches > 0) return "no tolerance, since NaNs or infinities differ";
  std::string text = "--atol " + rounded_up(comparison.absolute.error);
  if (!comparison.differs_at_zero) text += ", or --rtol " + rounded_up(passing_rtol(comparison));
  return fmt::format("{}, or --ulp {}", text, comparison.ulp.error);
}

template <typename Measure>
std::string where(const Comparison& comparison, const Worst<Measure>& worst) {
  const DType type = comparison.actual.dtype;
  return fmt::format("at {}: actual {}, expected {}",
                     format_index(unravel(worst.index, comparison.actual.shape)),
                     format_element(type, worst.actual), format_element(type, worst.expected));
}

std::string box_as_slices(const Comparison& comparison) {
  std::vector<std::string> slices;
  for (std::size_t axis = 0; axis < comparison.box_first.size(); ++axis) {
    const std::int64_t first = comparison.box_first[axis];
    const std::int64_t last = comparison.box_last[axis];
    slices.push_back(first == last ? std::to_string(first) : fmt::format("{}:{}", first, last + 1));
  }
  return fmt::format("[{}] of {}", fmt::join(slices, ", "), describe(comparison.actual));
}

template <typename Measure>
Json worst_json(const Comparison& comparison, const Worst<Measure>& worst) {
  if (!worst.found()) return nullptr;
  return {{"index", unravel(worst.index, comparison.actual.shape)},
          {"actual", element_json(comparison.actual.dtype, worst.actual)},
          {"expected", element_json(comparison.actual.dtype, worst.expected)}};
}

std::string_view nearer_side(const Arbitration& arbitration) {
  if (arbitration.actual_nearer == arbitration.expected_nearer) return "neither";
  return arbitration.actual_nearer > arbitration.expected_nearer ? "actual" : "expected";
}

std::string arbitration_text(const Comparison& comparison) {
  const Arbitration& arbitration = *comparison.arbitration;
  const std::string_view side = nearer_side(arbitration);
  if (side == "neither") return "neither the device nor the golden is nearer to the reference";
  return fmt::format("the {} is nearer to the reference, in {} of {} mismatches",
                     side == "actual" ? "device" : "golden",
                     std::max(arbitration.actual_nearer, arbitration.expected_nearer), comparison.mismatches);
}

std::string overall_text(const OverallFinding& overall) {
  if (overall.scaled) {
    return fmt::format("as a whole, actual is {:.5g} times expected, which rounding does not explain",
                       overall.gain);
  }
  return fmt::format(
      "as a whole it is off by {:.3g}%. The data is so ill-conditioned that rounding could do that, and so "
      "could a "
      "fault of {:g}%; try other data, or state a tolerance",
      100 * overall.distance, 100 * overall.fault);
}

std::string comparison_summary(const Comparison& comparison) {
  if (!comparison.doubt.empty()) return comparison.doubt;
  if (const auto& dropped = comparison.dropped) {
    return fmt::format("as a whole, the two differ by just what input {}{} adds, so one side {} dropped it",
                       dropped->input + 1,
                       dropped->earlier_node.empty() ? "" : " of " + dropped->earlier_node,
                       dropped->is_certain ? "has" : "may have");
  }
  if (comparison.overall) return overall_text(*comparison.overall);
  if (!comparison.comparable()) {
    const bool types = comparison.actual.dtype != comparison.expected.dtype;
    const bool shapes = comparison.actual.shape != comparison.expected.shape;
    return fmt::format("{}{}{} differ: actual is {}, expected is {}", types ? "types" : "",
                       types && shapes ? " and " : "", shapes ? "shapes" : "", describe(comparison.actual),
                       describe(comparison.expected));
  }
  const std::string tolerance = describe(comparison.widest(), comparison.atol_varies());
  if (comparison.match()) {
    return fmt::format("{0} of {0} elements agree; tolerance: {1}", comparison.compared, tolerance);
  }
  return fmt::format(
      "{} of {} elements differ ({:.3g}%); tolerance: {}", comparison.mismatches, comparison.compared,
      100.0 * static_cast<double>(comparison.mismatches) / static_cast<double>(comparison.compared),
      tolerance);
}

}  // namespace

std::string comparison_text(const Comparison& comparison) {
  std::string text = comparison_summary(comparison);
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("\n  {:<18} {}", label, value);
  };
  const auto worst_line = [&](std::string_view label, const std::string& error, const auto& worst) {
    if (worst.found()) line(label, fmt::format("{:<9} {}", error, where(comparison, worst)));
  };
  worst_line("max absolute error", fmt::format("{:.3g}", comparison.absolute.error), comparison.absolute);
  worst_line("max relative error", fmt::format("{:.3g}", comparison.relative.error), comparison.relative);
  if (is_float(comparison.actual.dtype))
    worst_line("max ULP error", std::to_string(comparison.ulp.error), comparison.ulp);

  const auto count_line = [&](std::string_view label, std::int64_t actual, std::int64_t expected) {
    if (actual + expected > 0) line(label, fmt::format("{} actual, {} expected", actual, expected));
  };
  count_line("NaNs", comparison.actual_counts.nans, comparison.expected_counts.nans);
  count_line("infinities", comparison.actual_counts.infinities, comparison.expected_counts.infinities);
  if (comparison.non_finite_mismatches > 0) {
    line("of those unmatched", fmt::format("{}, first {}", comparison.non_finite_mismatches,
                                           where(comparison, comparison.worst_mismatch)));
  }
  if (comparison.mismatches > 0 && comparison.failed()) {
    if (comparison.atol_varies() || comparison.arbitration) {
      std::string worst = where(comparison, comparison.worst_mismatch);
      if (comparison.arbitration)
        worst += ", reference " + format_element(comparison.actual.dtype, comparison.arbitration->reference);
      if (comparison.atol_varies())
        worst += fmt::format("; atol {:.3g} there", comparison.worst_mismatch_atol);
      line("worst mismatch", worst);
    }
    if (comparison.arbitration) line("which is right", arbitration_text(comparison));
    line("mismatches lie in", box_as_slices(comparison));
    line("would pass with", passing_tolerances(comparison));
  }
  if (!comparison.hint.empty()) text += "\n  hint: " + comparison.hint;
  return text;
}

Json comparison_json(const Comparison& comparison) {
  const bool comparable = comparison.comparable();
  const auto if_comparable = [&](auto value) { return comparable ? Json(value) : Json(); };
  const Worst<double>& worst = comparison.mismatches > 0 ? comparison.worst_mismatch : comparison.absolute;
  const Tolerance tolerance = comparison.widest();
  Json report{{"match", comparison.match()},
              {"status", name_of(status_of(comparison))},
              {"mismatches", if_comparable(comparison.mismatches)},
              {"max_abs_error", if_comparable(comparison.absolute.error)},
              {"max_rel_error", if_comparable(comparison.relative.error)},
              {"max_ulp", if_comparable(comparison.ulp.error)},
              {"worst_index", worst.found() ? Json(unravel(worst.index, comparison.actual.shape)) : Json()},
              {"message", comparison_summary(comparison)},
              {"hint", comparison.hint},
              {"elements", comparison.compared},
              {"actual", tensor_json(comparison.actual)},
              {"expected", tensor_json(comparison.expected)},
              {"tolerance",
               {{"atol", tolerance.atol},
                {"atol_varies", comparison.atol_varies()},
                {"rtol", tolerance.rtol},
                {"ulp", tolerance.ulp ? Json(*tolerance.ulp) : Json()}}}};
  if (!comparable) return report;

  report["actual"]["nans"] = comparison.actual_counts.nans;
  report["actual"]["infinities"] = comparison.actual_counts.infinities;
  report["expected"]["nans"] = comparison.expected_counts.nans;
  report["expected"]["infinities"] = comparison.expected_counts.infinities;
  if (const auto& overall = comparison.overall)
    report["overall"] = {{"gain", overall->gain}, {"distance", overall->distance}};
  report["non_finite_mismatches"] = comparison.non_finite_mismatches;
  report["worst_abs"] = worst_json(comparison, comparison.absolute);
  report["worst_rel"] = worst_json(comparison, comparison.relative);
  report["worst_ulp"] = worst_json(comparison, comparison.ulp);
  if (const auto& arbitration = comparison.arbitration) {
    report["nearer_to_reference"] = {
        {"side", nearer_side(*arbitration)},
        {"actual", arbitration->actual_nearer},
        {"expected", arbitration->expected_nearer},
        {"reference_at_worst", element_json(comparison.actual.dtype, arbitration->reference)}};
  }
  report["box"] = comparison.mismatches > 0
                      ? Json{{"first", comparison.box_first}, {"last", comparison.box_last}}
                      : Json();
  report["passing_tolerance"] =
      comparison.non_finite_mismatches > 0
          ? Json()
          : Json{{"atol", comparison.absolute.error},
                 {"rtol", comparison.differs_at_zero ? Json() : Json(passing_rtol(comparison))},
                 {"ulp", comparison.ulp.error}};
  return report;
}

std::string without_advice(std::string report) {
  for (std::size_t at = 0; (at = report.find("\n  would pass with", at)) != std::string::npos;)
    report.erase(at, report.find('\n', at + 1) - at);
  return report;
}

CheckResult with_write_faults(std::span<const WriteFault> write_faults, CheckResult values) {
  if (write_faults.empty()) return values;
  CheckResult all;
  for (const WriteFault& fault : write_faults) all.add(CaseStatus::failed, describe(fault));
  all.add(values.status, without_advice(std::move(values.report)));
  return all;
}

CheckResult result_of(std::span<const Comparison> comparisons, std::string_view expected) {
  const auto worst = std::ranges::max_element(comparisons, {}, status_of);
  if (worst == comparisons.end() || worst->match()) return {};
  return {status_of(*worst),
          fmt::format("output {} {} {}: {}", worst - comparisons.begin() + 1,
                      worst->failed() ? "is not" : "may not be", expected, comparison_text(*worst))};
}

}  // namespace tensorop
