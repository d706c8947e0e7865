#include "report/snr_chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/bench/svg.hpp"

namespace tensorop {
namespace {

/// Whole steps that hold the finite ratios, but for a few that lie far above the rest.
struct SnrAxis {
  double low = 0;
  double high = 0;
  double step = 0;

  SnrAxis(std::vector<double> ratios, double least_high) {
    constexpr double lowest = -40;
    std::erase_if(ratios, [](double snr) { return !std::isfinite(snr); });
    std::ranges::sort(ratios);
    low = ratios.empty() ? 0 : std::clamp(ratios.front(), lowest, 0.0);
    high = std::max({0.0, least_high, ratios.empty() ? 0 : ratios[ratios.size() - 1 - ratios.size() / 20]});
    step = high - low > 200 ? 50 : high - low > 100 ? 20 : 10;
    low = std::floor(low / step) * step;
    high = (std::floor(high / step) + 1) * step;
  }

  /// From 0 to 1.
  [[nodiscard]] double share(double snr) const { return std::clamp((snr - low) / (high - low), 0.0, 1.0); }
};

std::vector<double> ratios_in(std::span<const SnrSeries> series) {
  std::vector<double> ratios;
  for (const SnrSeries& one : series)
    std::ranges::transform(one.points, std::back_inserter(ratios), &SnrSeries::Point::snr_db);
  return ratios;
}

class SnrPicture {
 public:
  SnrPicture(std::span<const SnrSeries> series, std::optional<double> limit)
      : axis_(ratios_in(series), std::min(limit.value_or(0), 400.0)) {
    for (const SnrSeries& one : series) count_ = std::max(count_, static_cast<double>(one.points.size()));
    draw_axes();
    if (limit) {
      svg_.line({left, y_of(*limit)}, {right, y_of(*limit)}, "#555", 1, true);
      svg_.text({right + 4, y_of(*limit)}, "--min-snr", Svg::Anchor::start, Svg::Font::small_print);
    }
    // The first is drawn last, on top.
    for (std::size_t i = series.size(); i > 0; --i) draw_series(series[i - 1], Svg::series_colour(i - 1));
    double key = left;
    for (const SnrSeries& one : series) {
      svg_.rectangle({key, 38}, 12, 12, Svg::series_colour(&one - series.data()));
      svg_.text({key + 17, 44}, one.name);
      key += Svg::width_of(one.name) + 36;
      draw_marks(one);
    }
  }

  std::string document(const std::string& title) {
    svg_.text({left, 20}, name_ending(title, 110), Svg::Anchor::start, Svg::Font::title);
    return svg_.document(right + 70, legend_top + row * static_cast<double>(labels_.size()));
  }

 private:
  static constexpr double left = 70;
  static constexpr double right = 1010;
  static constexpr double top = 92;
  static constexpr double bottom = 392;
  static constexpr double band = 22;  // Beyond each end of the axis, for the infinite ratios.
  static constexpr double row = 18;
  static constexpr double legend_top = bottom + band + 62;
  static constexpr std::string_view mark_colour = "#000";

  [[nodiscard]] double x_of(double place) const { return left + (right - left) * (place - 0.5) / count_; }
  [[nodiscard]] double y_of(double snr) const {
    if (std::isfinite(snr)) return bottom - (bottom - top) * axis_.share(snr);
    return snr > 0 ? top - band : bottom + band;
  }

  void draw_level(double snr, const std::string& label) {
    svg_.line({left, y_of(snr)}, {right, y_of(snr)}, Svg::grid_colour, 1);
    svg_.text({left - 6, y_of(snr)}, label, Svg::Anchor::end, Svg::Font::small_print);
  }

  void draw_axes() {
    for (int tick = 0; axis_.low + tick * axis_.step < axis_.high; ++tick)
      draw_level(axis_.low + tick * axis_.step, fmt::format("{:g} dB", axis_.low + tick * axis_.step));
    draw_level(axis_.high, fmt::format("≥ {:g} dB", axis_.high));
    draw_level(HUGE_VAL, "exact");
    draw_level(-HUGE_VAL, "not finite");
    const double power = std::pow(10, std::max(std::floor(std::log10(count_ / 2)), 0.0));
    const double step = count_ > 10 * power ? 2 * power : count_ < 5 * power && power > 1 ? power / 2 : power;
    for (int tick = 1; tick * step <= count_; ++tick)
      svg_.text({x_of(tick * step), bottom + band + 16}, fmt::format("{:g}", tick * step),
                Svg::Anchor::middle, Svg::Font::small_print);
    svg_.text({(left + right) / 2, bottom + band + 34}, "place along the graph", Svg::Anchor::middle,
              Svg::Font::small_print);
  }

  // The line passes over exact values, which are mostly shapes and would hide its course.
  void draw_series(const SnrSeries& series, std::string_view colour) {
    constexpr std::size_t most_dotted = 150;
    std::vector<Svg::Point> line;
    double place = 0;
    for (const SnrSeries::Point& point : series.points) {
      const Svg::Point at{x_of(++place), y_of(point.snr_db)};
      const bool is_on_line = series.is_joined && point.snr_db != HUGE_VAL;
      if (is_on_line) line.push_back(at);
      if (series.points.size() <= most_dotted) {
        svg_.dot(at, colour);
      } else if (!is_on_line) {
        svg_.rectangle({at.x - 1.5, at.y - 1.5}, 3, 3, colour);
      }
    }
    svg_.line(line, colour, 1.2);
  }

  void draw_marks(const SnrSeries& series) {
    constexpr std::size_t most_labels = 5;
    double place = 0;
    for (const SnrSeries::Point& point : series.points) {
      const Svg::Point at{x_of(++place), y_of(point.snr_db)};
      if (!point.is_marked) continue;
      svg_.dot(at, mark_colour);
      if (labels_.size() == most_labels || std::ranges::count(labels_, point.label) > 0) continue;
      const double y = legend_top + row * static_cast<double>(labels_.size());
      const std::string letter(1, static_cast<char>('A' + labels_.size()));
      labels_.push_back(point.label);
      svg_.text({at.x, at.y + 12}, letter, Svg::Anchor::middle);
      svg_.text({left, y},
                fmt::format("{}: {}, at {:.1f} dB", letter, name_ending(point.label, 110), point.snr_db));
    }
  }

  Svg svg_;
  SnrAxis axis_;
  double count_ = 1;
  std::vector<std::string> labels_;
};

}  // namespace

std::string snr_svg(const std::string& title, std::span<const SnrSeries> series,
                    std::optional<double> limit) {
  return SnrPicture(series, limit).document(title);
}

std::string snr_bars(const Console& console, const SnrSeries& series) {
  constexpr std::size_t least_points = 20;
  constexpr std::size_t label_columns = 10;
  constexpr int rows = 5;
  constexpr std::array eighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  // Once the runs have parted, an exact value is a shape or a constant.
  std::vector<double> ratios = ratios_in({&series, 1});
  const auto parting = std::ranges::find_if(ratios, [](double snr) { return snr != HUGE_VAL; });
  if (parting == ratios.end()) return "";
  ratios.erase(std::remove(parting, ratios.end(), HUGE_VAL), ratios.end());
  if (ratios.size() < least_points) return "";
  std::vector<double> least(
      std::min(ratios.size(), std::clamp<std::size_t>(console.room(), 40, 100) - label_columns), HUGE_VAL);
  for (std::size_t i = 0; i < ratios.size(); ++i) {
    double& own = least[i * least.size() / ratios.size()];
    own = std::min(own, ratios[i]);
  }
  const SnrAxis axis(least, 0);
  std::string text = fmt::format("{}, from first to last:\n", series.name);
  for (int row = rows - 1; row >= 0; --row) {
    std::string line = row == rows - 1 || row == 0
                           ? fmt::format("{:>5g} dB  ", row == 0 ? axis.low : axis.high)
                           : std::string(label_columns, ' ');
    for (const double snr : least)
      line += eighths.at(std::clamp(std::lround(8 * (rows * axis.share(snr) - row)), 0L, 8L));
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace tensorop
