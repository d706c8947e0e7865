#include "harness/bench/roofline.hpp"

#include <algorithm>
#include <cmath>

namespace tensorop {
namespace {

// Whole decades that hold some values, laid out from one coordinate to another.
class LogAxis {
 public:
  LogAxis(const std::vector<double>& values, double from, double to) : from_(from), to_(to) {
    const auto [least, most] = std::ranges::minmax(values);
    first_ = static_cast<int>(std::floor(std::log10(least / 1.2)));
    last_ = static_cast<int>(std::ceil(std::log10(most * 1.2)));
  }

  [[nodiscard]] double least() const { return std::pow(10, first_); }
  [[nodiscard]] double operator()(double value) const {
    return from_ + (to_ - from_) * (std::log10(value) - first_) / (last_ - first_);
  }
  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> all;
    for (int decade = first_; decade <= last_; ++decade) all.push_back(std::pow(10, decade));
    return all;
  }

 private:
  double from_;
  double to_;
  int first_ = 0;
  int last_ = 0;
};

struct Mark {
  std::size_t number;
  std::size_t device;
  double intensity;
  double gflop_per_s;
};

std::vector<Mark> marks_in(std::span<const BenchResult> results, std::span<const MeasuredDevice> devices) {
  std::vector<Mark> marks;
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (std::size_t d = 0; d < devices.size(); ++d) {
      const Measurement* one = results[i].on(devices[d].info);
      if (one != nullptr && one->gflop_per_s > 0 && one->gb_per_s > 0)
        marks.push_back({i + 1, d, one->gflop_per_s / one->gb_per_s, one->gflop_per_s});
    }
  }
  return marks;
}

// Writes a number beside its point, unless every place there would cover a point or another number.
void label_point(Svg& svg, Svg::Point at, std::size_t number, std::vector<Svg::Point>& taken) {
  for (const Svg::Point shift : {Svg::Point{0, 11}, {0, -10}, {12, 0}, {-12, 0}, {11, 11}, {-11, 11}}) {
    const Svg::Point place{at.x + shift.x, at.y + shift.y};
    const auto near = [&](Svg::Point other) {
      return std::abs(other.x - place.x) < 12 && std::abs(other.y - place.y) < 9;
    };
    if (std::ranges::any_of(taken, near)) continue;
    svg.text(place, std::to_string(number), Svg::Anchor::middle, Svg::Font::small_print);
    taken.push_back(place);
    return;
  }
}

}  // namespace

Svg::Point draw_roofline(Svg& svg, double top, std::span<const BenchResult> results) {
  constexpr double left = 80;
  constexpr double right = left + 620;
  const double bottom = top + 320;
  const std::vector<MeasuredDevice> devices = devices_in(results);
  const std::vector<Mark> marks = marks_in(results, devices);
  if (marks.empty()) return {0, top};
  std::vector<double> intensities;
  std::vector<double> rates;
  for (const Mark& mark : marks) {
    intensities.push_back(mark.intensity);
    rates.push_back(mark.gflop_per_s);
  }
  for (const MeasuredDevice& device : devices) {
    for (const auto& [type, rate] : device.gemm_gflop_per_s) {
      rates.push_back(rate);
      if (device.copy_gb_per_s > 0) intensities.push_back(rate / device.copy_gb_per_s);
    }
  }
  const LogAxis x_of(intensities, left, right);
  const LogAxis y_of(rates, bottom, top);
  for (const double tick : x_of.ticks()) {
    svg.line({x_of(tick), top}, {x_of(tick), bottom}, Svg::grid_colour, 1);
    svg.text({x_of(tick), bottom + 14}, format_rate(tick), Svg::Anchor::middle);
  }
  for (const double tick : y_of.ticks()) {
    svg.line({left, y_of(tick)}, {right, y_of(tick)}, Svg::grid_colour, 1);
    svg.text({left - 8, y_of(tick)}, format_rate(tick), Svg::Anchor::end);
  }
  svg.text({(left + right) / 2, bottom + 32}, "operations a byte", Svg::Anchor::middle);

  std::vector<std::pair<double, std::string_view>> roof_labels;
  for (std::size_t d = 0; d < devices.size(); ++d) {
    const double copy = devices[d].copy_gb_per_s;
    for (const auto& [type, rate] : devices[d].gemm_gflop_per_s) {
      std::vector<Svg::Point> roof{{left, y_of(rate)}, {right, y_of(rate)}};
      if (copy > 0) {
        const double start = std::max(x_of.least(), y_of.least() / copy);
        roof = {{x_of(start), y_of(start * copy)}, {x_of(rate / copy), y_of(rate)}, roof.back()};
      }
      svg.line(roof, Svg::series_colour(d), 1.5, true);
      roof_labels.emplace_back(y_of(rate), name_of(type));
    }
  }
  std::ranges::sort(roof_labels);
  double free_from = 0;
  for (const auto& [y, type] : roof_labels) {
    free_from = std::max(free_from, y);
    svg.text({right + 6, free_from}, type, Svg::Anchor::start, Svg::Font::small_print);
    free_from += 11;
  }

  std::vector<Svg::Point> taken;
  for (const Mark& mark : marks) {
    taken.push_back({x_of(mark.intensity), y_of(mark.gflop_per_s)});
    svg.dot(taken.back(), Svg::series_colour(mark.device));
  }
  for (std::size_t i = 0; i < marks.size(); ++i) label_point(svg, taken[i], marks[i].number, taken);
  return {right + 48, bottom + 56};
}

}  // namespace tensorop
