#include "harness/bench/svg.hpp"

#include <fmt/core.h>

#include <array>

#include "io/text/xml_text.hpp"

namespace tensorop {

void Svg::rectangle(Point corner, double width, double height, std::string_view colour) {
  body_ += fmt::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' fill='{}'/>\n", corner.x,
                       corner.y, width, height, colour);
}

void Svg::dot(Point centre, std::string_view colour) {
  body_ += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='{}'/>\n", centre.x, centre.y, colour);
}

void Svg::line(std::span<const Point> points, std::string_view colour, double width, bool dashed) {
  std::string path;
  for (const Point& point : points) path += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  body_ += fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='{}'{}/>\n", path, colour,
                       width, dashed ? " stroke-dasharray='5 4'" : "");
}

void Svg::line(Point from, Point to, std::string_view colour, double width, bool dashed) {
  line(std::array{from, to}, colour, width, dashed);
}

void Svg::text(Point at, std::string_view words, Anchor anchor, std::string_view style) {
  constexpr std::array anchors{"start", "middle", "end"};
  constexpr double to_baseline = 4;
  body_ +=
      fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' {}>{}</text>\n", at.x, at.y + to_baseline,
                  anchors.at(static_cast<std::size_t>(anchor)), style, xml_escaped(words));
}

std::string Svg::document(double width, double height) const {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0:.0f}' height='{1:.0f}' viewBox='0 0 {0:.0f} "
      "{1:.0f}' "
      "font-family='sans-serif' font-size='12' fill='#222'>\n<rect width='100%' height='100%' "
      "fill='white'/>\n{2}</svg>\n",
      width, height, body_);
}

}  // namespace tensorop
