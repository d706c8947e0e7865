#include <algorithm>
#include <array>
#include <cmath>

#include "backend/device_label.hpp"
#include "harness/bench/profile.hpp"
#include "harness/bench/svg.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr double chart_margin = 16;
constexpr double chart_width = 1080;
constexpr double row_height = 19;
constexpr double bars_left = 560;
constexpr double bars_width = 280;
constexpr std::size_t most_rows = 30;
constexpr std::size_t coloured_operators = 6;
constexpr std::string_view other_colour = "#8c8c8c";

/// The operators that have a colour of their own, which is the same on every device.
std::vector<std::string> coloured(std::span<const Profile> profiles) {
  const std::vector<Profile::Operator> all = operators_of(profiles);
  std::vector<std::string> names;
  for (const Profile::Operator& op : std::span(all).first(std::min(all.size(), coloured_operators)))
    names.push_back(op.name);
  return names;
}

std::string_view colour_of(const std::vector<std::string>& colours, const std::string& op) {
  const auto place = std::ranges::find(colours, op);
  return place != colours.end() ? Svg::series_colour(place - colours.begin()) : other_colour;
}

/// A third as strong, on white.
std::string pale(std::string_view colour) {
  std::string mixed = "#";
  for (std::size_t at = 1; at < colour.size(); at += 2)
    mixed += fmt::format("{:02x}", 170 + std::stoi(std::string(colour.substr(at, 2)), nullptr, 16) / 3);
  return mixed;
}

std::string percent(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

/// One bar of all the time, by operator, above its key. Returns the height that it reaches.
double draw_operators(Svg& svg, const Profile& profile, const std::vector<std::string>& colours, double top) {
  constexpr double width = chart_width - 2 * chart_margin;
  double left = chart_margin;
  Svg::Point key{chart_margin, top + 36};
  const auto draw = [&](const std::string& name, double seconds, std::string_view colour) {
    svg.rectangle({left, top}, std::max(width * profile.share(seconds) - 1, 0.0), 20, colour);
    left += width * profile.share(seconds);
    const std::string caption = fmt::format("{} {}", name, percent(profile.share(seconds)));
    if (key.x + Svg::width_of(caption) > width) key = {chart_margin, key.y + row_height};
    svg.rectangle({key.x, key.y - 6}, 12, 12, colour);
    svg.text({key.x + 17, key.y}, caption);
    key.x += Svg::width_of(caption) + 30;
  };
  double others = 0;
  for (const Profile::Operator& op : profile.operators) {
    const std::string_view colour = colour_of(colours, op.name);
    if (colour == other_colour) others += op.seconds;
    if (colour != other_colour) draw(op.name, op.seconds, colour);
  }
  if (others > 0) draw("others", others, other_colour);
  return key.y + row_height;
}

void draw_figures(Svg& svg, double y, const std::array<std::string, 4>& cells,
                  Svg::Font font = Svg::Font::plain) {
  constexpr std::array<double, 4> rights{158, 96, 54, 0};
  for (std::size_t i = 0; i < cells.size(); ++i)
    svg.text({chart_width - chart_margin - rights.at(i), y}, cells.at(i), Svg::Anchor::end, font);
}

double draw_layers(Svg& svg, const Profile& profile, const std::vector<std::string>& colours, double top) {
  const std::span rows = std::span(profile.rows).first(std::min(profile.rows.size(), most_rows));
  const double longest = std::max(profile.share(rows.front().seconds), 0.01);
  const double step = longest > 0.5    ? 0.2
                      : longest > 0.25 ? 0.1
                      : longest > 0.1  ? 0.05
                      : longest > 0.05 ? 0.02
                                       : 0.01;
  const double ticks = std::ceil(longest / step);
  const double bottom = top + row_height * static_cast<double>(rows.size());
  for (int tick = 0; tick <= ticks; ++tick) {
    const double x = bars_left + bars_width * tick / ticks;
    svg.line({x, top}, {x, bottom}, Svg::grid_colour, 1);
    svg.text({x, top - 9}, fmt::format("{:.0f}%", 100 * step * tick), Svg::Anchor::middle,
             Svg::Font::small_print);
  }
  draw_figures(svg, top - 9, {"share", "each", "nodes", "of limit"}, Svg::Font::small_print);
  double y = top + row_height / 2;
  for (const auto& [subject, one, seconds] : rows) {
    const Operation& operation = subject->request.operation;
    svg.text({chart_margin, y}, name_ending(subject->module.empty() ? subject->name : subject->module, 36));
    svg.text({bars_left - 8, y}, printable(operation.name + " " + shapes_text(operation), 44),
             Svg::Anchor::end, Svg::Font::small_print);
    if (one->passed()) {
      const double length = bars_width * profile.share(seconds) / (step * ticks);
      const double of_limit = one->share_of_limit();
      const std::string_view colour = colour_of(colours, operation.name);
      svg.rectangle({bars_left, y - 7}, length, 14, pale(colour));
      svg.rectangle({bars_left, y - 7}, length * std::min(of_limit, 1.0), 14, colour);
      draw_figures(
          svg, y,
          {percent(profile.share(seconds)), format_seconds(one->timing.median),
           std::to_string(subject->count), of_limit > 0 ? fmt::format("{:.0f}%", 100 * of_limit) : ""});
    } else {
      svg.text({bars_left + 4, y}, one->status(), Svg::Anchor::start, Svg::Font::small_print);
    }
    y += row_height;
  }
  double rest = 0;
  for (const Profile::Row& row : std::span(profile.rows).subspan(rows.size())) rest += row.seconds;
  if (rows.size() == profile.rows.size()) return y;
  svg.text({chart_margin, y}, fmt::format("{} more problems", profile.rows.size() - rows.size()));
  draw_figures(svg, y, {percent(profile.share(rest))});
  return y + row_height;
}

}  // namespace

std::string profile_svg(const std::string& model, std::span<const Profile> profiles) {
  const std::vector<std::string> colours = coloured(profiles);
  Svg svg;
  double y = chart_margin + 4;
  for (const Profile& profile : profiles) {
    const std::string untimed =
        profile.untimed > 0 ? fmt::format(", without {} nodes that were not timed", profile.untimed) : "";
    svg.text(
        {chart_margin, y},
        fmt::format("{}: {} in kernels{}", name_ending(model, 60), format_seconds(profile.seconds), untimed),
        Svg::Anchor::start, Svg::Font::title);
    svg.text({chart_margin, y + 20},
             fmt::format("{}: {}", device_label(profile.device.info), profile.device.limits_text()));
    y = draw_operators(svg, profile, colours, y + 36);
    svg.text({chart_margin, y},
             "A bar is a layer's share of the time. Its dark part is what the layer would take at the "
             "device's limit.",
             Svg::Anchor::start, Svg::Font::small_print);
    y = draw_layers(svg, profile, colours, y + 34) + chart_margin;
  }
  return svg.document(chart_width, y - chart_margin / 2);
}

}  // namespace tensorop
