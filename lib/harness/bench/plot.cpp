#include "harness/bench/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "backend/device_label.hpp"
#include "harness/bench/svg.hpp"

namespace tensorop {
namespace {

using Anchor = Svg::Anchor;

constexpr double margin = 16;
constexpr double line_height = 18;
constexpr std::string_view grid_colour = "#e2e2e2";
constexpr Svg::Font small_print = Svg::Font::small_print;

/// Okabe and Ito's palette, which stays distinct with colour blindness.
std::string_view colour(std::size_t index) {
  constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000"};
  return colours.at(index % colours.size());
}

/// Round values from 0 to beyond every rate and copy rate.
std::vector<double> rate_ticks(std::span<const BenchResult> results) {
  double most = 1e-3;
  for (const BenchResult& result : results) {
    for (const Measurement& one : result.measurements)
      most = std::max({most, one.gb_per_s, one.copy_gb_per_s});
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
  std::string caption = device_label(device.info);
  if (device.copy_gb_per_s > 0) caption += fmt::format(", copies {} GB/s", format_rate(device.copy_gb_per_s));
  return caption;
}

/// Draws the title and the key, and returns the corner that they reach to.
Svg::Point draw_heading(Svg& svg, const std::vector<std::string>& captions) {
  constexpr std::string_view title = "Bytes read and written, in GB/s; dashed lines are copy rates";
  svg.text({margin, margin + 4}, title, Anchor::start, Svg::Font::title);
  Svg::Point corner{520, margin + 30};
  for (std::size_t i = 0; i < captions.size(); ++i, corner.y += line_height) {
    svg.rectangle({margin, corner.y - 6}, 12, 12, colour(i));
    svg.text({margin + 18, corner.y}, captions[i]);
    corner.x = std::max(corner.x, 2 * margin + 18 + Svg::width_of(captions[i]));
  }
  return corner;
}

std::string bar_chart(std::span<const BenchResult> results) {
  constexpr double plot_width = 560;
  constexpr double bar = 14;
  const std::vector<MeasuredDevice> devices = devices_in(results);
  const std::vector<double> ticks = rate_ticks(results);
  Svg svg;
  std::vector<std::string> captions;
  std::ranges::transform(devices, std::back_inserter(captions), device_caption);
  const Svg::Point heading = draw_heading(svg, captions);

  double left = 0;
  for (const BenchResult& result : results)
    left = std::max(left, margin + 8 + Svg::width_of(result.subject.name));
  const double row = bar * static_cast<double>(devices.size()) + 8;
  const double bottom = heading.y + row * static_cast<double>(results.size());
  const auto x_of = [&](double rate) { return left + plot_width * rate / ticks.back(); };
  for (const double tick : ticks) {
    svg.line({x_of(tick), heading.y}, {x_of(tick), bottom}, grid_colour, 1);
    svg.text({x_of(tick), bottom + 12}, format_rate(tick), Anchor::middle);
  }
  svg.text({left + plot_width / 2, bottom + 30}, "GB/s", Anchor::middle);
  const double figures = left + plot_width + 12;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const double top = heading.y + row * static_cast<double>(i);
    svg.text({left - 8, top + row / 2}, results[i].subject.name, Anchor::end);
    for (std::size_t d = 0; d < devices.size(); ++d) {
      const Measurement* one = results[i].on(devices[d].info);
      if (one == nullptr) continue;
      const double y = top + 4 + bar * static_cast<double>(d);
      if (!one->passed()) {
        svg.text({left + 4, y + bar / 2}, one->status(), Anchor::start, small_print);
        continue;
      }
      svg.rectangle({left, y}, x_of(one->gb_per_s) - left, bar - 1, colour(d));
      svg.text({figures + 36, y + bar / 2}, format_rate(one->gb_per_s), Anchor::end, small_print);
      if (one->copy_gb_per_s <= 0) continue;
      svg.text({figures + 78, y + bar / 2}, fmt::format("{:.0f}%", 100 * one->share_of_copy()), Anchor::end,
               small_print);
    }
  }
  for (std::size_t d = 0; d < devices.size(); ++d) {
    const double rate = devices[d].copy_gb_per_s;
    if (rate > 0) svg.line({x_of(rate), heading.y - 4}, {x_of(rate), bottom}, colour(d), 1.5, true);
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
  double copy_gb_per_s = 0;
  std::vector<Svg::Point> points;  ///< The swept value, and GB/s or NaN.
};

std::vector<Curve> curves_in(std::span<const BenchResult> results) {
  std::vector<Curve> curves;
  for (const MeasuredDevice& device : devices_in(results)) {
    for (const BenchResult& result : results) {
      const Measurement* one = result.on(device.info);
      if (one == nullptr) continue;
      const std::string& name = result.subject.name;
      const std::string caption =
          fmt::format("{} on {}", name.substr(0, name.rfind(' ')), device_caption(device));
      if (curves.empty() || curves.back().caption != caption)
        curves.push_back({caption, device.copy_gb_per_s});
      curves.back().points.push_back({position_of(result), one->passed() ? one->gb_per_s : NAN});
    }
  }
  for (Curve& curve : curves) std::ranges::sort(curve.points, {}, &Svg::Point::x);
  return curves;
}

std::string line_chart(std::span<const BenchResult> results, const std::vector<double>& positions) {
  constexpr double left = 64;
  constexpr double plot_width = 660;
  constexpr double plot_height = 320;
  const std::vector<Curve> curves = curves_in(results);
  const std::vector<double> ticks = rate_ticks(results);
  Svg svg;
  std::vector<std::string> captions;
  std::ranges::transform(curves, std::back_inserter(captions), &Curve::caption);
  const Svg::Point heading = draw_heading(svg, captions);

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
    svg.line({left, y_of(tick)}, {left + plot_width, y_of(tick)}, grid_colour, 1);
    svg.text({left - 8, y_of(tick)}, format_rate(tick), Anchor::end);
  }
  double free_from = 0;
  for (const double position : positions) {
    const std::string label = fmt::format("{}", position);
    const double half = Svg::width_of(label) / 2;
    if (x_of(position) - half < free_from) continue;
    svg.line({x_of(position), top}, {x_of(position), bottom}, grid_colour, 1);
    svg.text({x_of(position), bottom + 14}, label, Anchor::middle);
    free_from = x_of(position) + half + 12;
  }
  svg.text({left + plot_width / 2, bottom + 34}, results.front().subject.sweep.back().name, Anchor::middle);

  for (std::size_t i = 0; i < curves.size(); ++i) {
    const double ceiling = y_of(curves[i].copy_gb_per_s);
    if (curves[i].copy_gb_per_s > 0)
      svg.line({left, ceiling}, {left + plot_width, ceiling}, colour(i), 1, true);
    // A point that was not measured breaks the line.
    std::vector<Svg::Point> run;
    for (const Svg::Point& point : curves[i].points) {
      if (std::isnan(point.y)) {
        svg.line(run, colour(i), 2);
        run.clear();
      } else {
        run.push_back({x_of(point.x), y_of(point.y)});
        svg.dot(run.back(), colour(i));
      }
    }
    svg.line(run, colour(i), 2);
  }
  return svg.document(std::max(heading.x, left + plot_width + 2 * margin), bottom + 34 + margin);
}

}  // namespace

std::string plot_svg(std::span<const BenchResult> results) {
  std::vector<double> positions;
  for (const BenchResult& result : results) {
    const double position = position_of(result);
    if (!std::isfinite(position) ||
        result.subject.sweep.back().name != results.front().subject.sweep.back().name) {
      return bar_chart(results);
    }
    positions.push_back(position);
  }
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions.size() < 3 ? bar_chart(results) : line_chart(results, positions);
}

}  // namespace tensorop
