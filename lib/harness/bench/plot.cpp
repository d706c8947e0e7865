#include "harness/bench/plot.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "backend/device_label.hpp"
#include "harness/bench/roofline.hpp"
#include "harness/bench/svg.hpp"

namespace tensorop {
namespace {

using Anchor = Svg::Anchor;

constexpr double margin = 16;
constexpr double line_height = 18;
constexpr Svg::Font small_print = Svg::Font::small_print;

/// What a chart measures.
struct Unit {
  std::string_view name;
  std::string_view title;
  double Measurement::*rate;
  double Measurement::*ceiling;
};

constexpr Unit bandwidth{"GB/s", "Bytes read and written, in GB/s; dashed lines are copy rates",
                         &Measurement::gb_per_s, &Measurement::copy_gb_per_s};
constexpr Unit arithmetic{"GFLOP/s", "Arithmetic, in GFLOP/s; dashed lines are the devices' limits",
                          &Measurement::gflop_per_s, &Measurement::gemm_gflop_per_s};

const Unit& unit_for(std::span<const BenchResult> results) {
  std::int64_t products = 0;
  std::int64_t others = 0;
  for (const BenchResult& result : results) {
    for (const Measurement& one : result.measurements) {
      if (one.passed()) ++(one.gemm_type ? products : others);
    }
  }
  return products > others ? arithmetic : bandwidth;
}

/// Round values from 0 to beyond every rate and ceiling.
std::vector<double> rate_ticks(std::span<const BenchResult> results, const Unit& unit) {
  double most = 1e-3;
  for (const BenchResult& result : results) {
    for (const Measurement& one : result.measurements)
      most = std::max({most, one.*unit.rate, one.*unit.ceiling});
  }
  double step = std::pow(10, std::floor(std::log10(most)) - 1);
  for (const double factor : {2.0, 2.5, 2.0, 2.0}) {
    if (most / step > 8) step *= factor;
  }
  std::vector<double> ticks{0};
  while (ticks.back() < most) ticks.push_back(step * static_cast<double>(ticks.size()));
  return ticks;
}

std::string device_caption(const MeasuredDevice& device) {
  const std::string features = device.limits_text();
  return device_label(device.info) + (features.empty() ? "" : ": " + features);
}

/// Draws the title and the key, and returns the corner that they reach to.
Svg::Point draw_heading(Svg& svg, const Unit& unit, const std::vector<std::string>& captions) {
  svg.text({margin, margin + 4}, unit.title, Anchor::start, Svg::Font::title);
  Svg::Point corner{520, margin + 30};
  for (std::size_t i = 0; i < captions.size(); ++i, corner.y += line_height) {
    svg.rectangle({margin, corner.y - 6}, 12, 12, Svg::series_colour(i));
    svg.text({margin + 18, corner.y}, captions[i]);
    corner.x = std::max(corner.x, 2 * margin + 18 + Svg::width_of(captions[i]));
  }
  return corner;
}

std::set<double> ceilings_on(const DeviceInfo& device, std::span<const BenchResult> results,
                             const Unit& unit) {
  std::set<double> ceilings;
  for (const BenchResult& result : results) {
    const Measurement* one = result.on(device);
    if (one != nullptr && one->*unit.ceiling > 0) ceilings.insert(one->*unit.ceiling);
  }
  return ceilings;
}

std::string bar_chart(std::span<const BenchResult> results, const Unit& unit) {
  constexpr double plot_width = 560;
  constexpr double bar = 14;
  const std::vector<MeasuredDevice> devices = devices_in(results);
  const std::vector<double> ticks = rate_ticks(results, unit);
  Svg svg;
  std::vector<std::string> captions;
  std::ranges::transform(devices, std::back_inserter(captions), device_caption);
  Svg::Point heading = draw_heading(svg, unit, captions);
  const bool with_roofline = &unit == &arithmetic;
  if (with_roofline) {
    const Svg::Point corner = draw_roofline(svg, heading.y + 8, results);
    heading = {std::max(heading.x, corner.x), corner.y};
  }

  const auto label_of = [&](std::size_t i) {
    return with_roofline ? fmt::format("{} ({})", results[i].subject.name, i + 1) : results[i].subject.name;
  };
  double left = 0;
  for (std::size_t i = 0; i < results.size(); ++i)
    left = std::max(left, margin + 8 + Svg::width_of(label_of(i)));
  const double row = bar * static_cast<double>(devices.size()) + 8;
  const double bottom = heading.y + row * static_cast<double>(results.size());
  const auto x_of = [&](double rate) { return left + plot_width * rate / ticks.back(); };
  for (const double tick : ticks) {
    svg.line({x_of(tick), heading.y}, {x_of(tick), bottom}, Svg::grid_colour, 1);
    svg.text({x_of(tick), bottom + 12}, format_rate(tick), Anchor::middle);
  }
  svg.text({left + plot_width / 2, bottom + 30}, unit.name, Anchor::middle);
  const double figures = left + plot_width + 20;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const double top = heading.y + row * static_cast<double>(i);
    svg.text({left - 8, top + row / 2}, label_of(i), Anchor::end);
    for (std::size_t d = 0; d < devices.size(); ++d) {
      const Measurement* one = results[i].on(devices[d].info);
      if (one == nullptr) continue;
      const double y = top + 4 + bar * static_cast<double>(d);
      if (!one->passed()) {
        svg.text({left + 4, y + bar / 2}, one->status(), Anchor::start, small_print);
        continue;
      }
      svg.rectangle({left, y}, x_of(one->*unit.rate) - left, bar - 1, Svg::series_colour(d));
      svg.text({figures + 36, y + bar / 2}, format_rate(one->*unit.rate), Anchor::end, small_print);
      if (one->share_of_limit() <= 0) continue;
      svg.text({figures + 78, y + bar / 2}, fmt::format("{:.0f}%", 100 * one->share_of_limit()), Anchor::end,
               small_print);
    }
  }
  for (std::size_t d = 0; d < devices.size(); ++d) {
    for (const double rate : ceilings_on(devices[d].info, results, unit))
      svg.line({x_of(rate), heading.y - 4}, {x_of(rate), bottom}, Svg::series_colour(d), 1.5, true);
  }
  return svg.document(std::max(heading.x, figures + 78 + margin), bottom + 30 + margin);
}

/// The value of a case's last sweep; NaN where that is no number.
double position_of(const BenchResult& result) {
  if (result.subject.sweep.empty()) return NAN;
  const std::string& value = result.subject.sweep.back().value;
  char* end = nullptr;
  const double number = std::strtod(value.c_str(), &end);
  return *end == '\0' ? number : NAN;
}

/// One device's results along the last sweep, with everything else fixed.
struct Curve {
  std::string caption;
  double ceiling = 0;
  std::vector<Svg::Point> points;  ///< The swept value, and the rate or NaN.
};

std::vector<Curve> curves_in(std::span<const BenchResult> results, const Unit& unit) {
  std::vector<Curve> curves;
  for (const MeasuredDevice& device : devices_in(results)) {
    for (const BenchResult& result : results) {
      const Measurement* one = result.on(device.info);
      if (one == nullptr) continue;
      const std::string& name = result.subject.name;
      const std::string caption =
          fmt::format("{} on {}", name.substr(0, name.rfind(' ')), device_caption(device));
      if (curves.empty() || curves.back().caption != caption) curves.push_back({caption});
      curves.back().ceiling = std::max(curves.back().ceiling, one->*unit.ceiling);
      curves.back().points.push_back({position_of(result), one->passed() ? one->*unit.rate : NAN});
    }
  }
  for (Curve& curve : curves) std::ranges::sort(curve.points, {}, &Svg::Point::x);
  return curves;
}

std::string line_chart(std::span<const BenchResult> results, const Unit& unit,
                       const std::vector<double>& positions) {
  constexpr double left = 64;
  constexpr double plot_width = 660;
  constexpr double plot_height = 320;
  const std::vector<Curve> curves = curves_in(results, unit);
  const std::vector<double> ticks = rate_ticks(results, unit);
  Svg svg;
  std::vector<std::string> captions;
  std::ranges::transform(curves, std::back_inserter(captions), &Curve::caption);
  const Svg::Point heading = draw_heading(svg, unit, captions);

  // Steps that grow, as with x2, want a logarithmic axis.
  const bool logarithmic = positions.front() > 0 && positions.back() - positions[positions.size() - 2] >=
                                                        4 * (positions[1] - positions[0]);
  const auto scaled = [&](double value) { return logarithmic ? std::log(value) : value; };
  const double top = heading.y + 8;
  const double bottom = top + plot_height;
  const auto x_of = [&](double value) {
    const double first = scaled(positions.front());
    return left + plot_width * (scaled(value) - first) / (scaled(positions.back()) - first);
  };
  const auto y_of = [&](double rate) { return bottom - plot_height * rate / ticks.back(); };
  for (const double tick : ticks) {
    svg.line({left, y_of(tick)}, {left + plot_width, y_of(tick)}, Svg::grid_colour, 1);
    svg.text({left - 8, y_of(tick)}, format_rate(tick), Anchor::end);
  }
  double free_from = 0;
  for (const double position : positions) {
    const std::string label = fmt::format("{}", position);
    const double half = Svg::width_of(label) / 2;
    if (x_of(position) - half < free_from) continue;
    svg.line({x_of(position), top}, {x_of(position), bottom}, Svg::grid_colour, 1);
    svg.text({x_of(position), bottom + 14}, label, Anchor::middle);
    free_from = x_of(position) + half + 12;
  }
  svg.text({left + plot_width / 2, bottom + 34}, results.front().subject.sweep.back().name, Anchor::middle);

  for (std::size_t i = 0; i < curves.size(); ++i) {
    const double ceiling = y_of(curves[i].ceiling);
    if (curves[i].ceiling > 0)
      svg.line({left, ceiling}, {left + plot_width, ceiling}, Svg::series_colour(i), 1, true);
    // A point that was not measured breaks the line.
    std::vector<Svg::Point> run;
    for (const Svg::Point& point : curves[i].points) {
      if (std::isnan(point.y)) {
        svg.line(run, Svg::series_colour(i), 2);
        run.clear();
      } else {
        run.push_back({x_of(point.x), y_of(point.y)});
        svg.dot(run.back(), Svg::series_colour(i));
      }
    }
    svg.line(run, Svg::series_colour(i), 2);
  }
  return svg.document(std::max(heading.x, left + plot_width + 2 * margin), bottom + 34 + margin);
}

}  // namespace

std::string plot_svg(std::span<const BenchResult> results) {
  const Unit& unit = unit_for(results);
  std::vector<double> positions;
  for (const BenchResult& result : results) {
    const double position = position_of(result);
    if (!std::isfinite(position) ||
        result.subject.sweep.back().name != results.front().subject.sweep.back().name) {
      return bar_chart(results, unit);
    }
    positions.push_back(position);
  }
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions.size() < 3 ? bar_chart(results, unit) : line_chart(results, unit, positions);
}

}  // namespace tensorop
