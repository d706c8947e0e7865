#include "harness/bench/svg.hpp"

#include <fmt/core.h>

#include <array>
#include <sstream>

#include "io/text/plain_text.hpp"

namespace tensorop {
namespace {

using Attributes = std::initializer_list<std::pair<const char*, std::string_view>>;

void set_attributes(pugi::xml_node node, Attributes attributes) {
  for (const auto& [name, value] : attributes) node.append_attribute(name) = std::string(value).c_str();
}

pugi::xml_node add_element(pugi::xml_node parent, const char* tag, Attributes attributes) {
  const pugi::xml_node node = parent.append_child(tag);
  set_attributes(node, attributes);
  return node;
}

std::string tenths(double length) {
  return fmt::format("{:.1f}", length);
}

}  // namespace

std::string_view Svg::series_colour(std::size_t index) {
  constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000"};
  return colours.at(index % colours.size());
}

void Svg::rectangle(Point corner, double width, double height, std::string_view colour) {
  add_element(shapes_.root(), "rect",
              {{"x", tenths(corner.x)},
               {"y", tenths(corner.y)},
               {"width", tenths(width)},
               {"height", tenths(height)},
               {"fill", colour}});
}

void Svg::dot(Point centre, std::string_view colour) {
  add_element(shapes_.root(), "circle",
              {{"cx", tenths(centre.x)}, {"cy", tenths(centre.y)}, {"r", "2.5"}, {"fill", colour}});
}

void Svg::line(std::span<const Point> points, std::string_view colour, double width, bool dashed) {
  std::string path;
  for (const Point& point : points) path += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  const pugi::xml_node node = add_element(
      shapes_.root(), "polyline",
      {{"points", path}, {"fill", "none"}, {"stroke", colour}, {"stroke-width", fmt::format("{}", width)}});
  if (dashed) set_attributes(node, {{"stroke-dasharray", "5 4"}});
}

void Svg::line(Point from, Point to, std::string_view colour, double width, bool dashed) {
  line(std::array{from, to}, colour, width, dashed);
}

void Svg::text(Point at, std::string_view words, Anchor anchor, Font font) {
  constexpr std::array anchors{"start", "middle", "end"};
  constexpr double to_baseline = 4;
  const pugi::xml_node node = add_element(shapes_.root(), "text",
                                          {{"x", tenths(at.x)},
                                           {"y", tenths(at.y + to_baseline)},
                                           {"text-anchor", anchors.at(static_cast<std::size_t>(anchor))}});
  if (font == Font::title) set_attributes(node, {{"font-size", "14"}, {"font-weight", "bold"}});
  if (font == Font::small_print) set_attributes(node, {{"font-size", "11"}, {"fill", "#555"}});
  node.text() = xml_characters(words).c_str();
}

std::string Svg::document(double width, double height) const {
  pugi::xml_document whole;
  pugi::xml_node svg = add_element(whole.root(), "svg",
                                   {{"xmlns", "http://www.w3.org/2000/svg"},
                                    {"width", fmt::format("{:.0f}", width)},
                                    {"height", fmt::format("{:.0f}", height)},
                                    {"viewBox", fmt::format("0 0 {:.0f} {:.0f}", width, height)},
                                    {"font-family", "sans-serif"},
                                    {"font-size", "12"},
                                    {"fill", "#222"}});
  add_element(svg, "rect", {{"width", "100%"}, {"height", "100%"}, {"fill", "white"}});
  for (const pugi::xml_node shape : shapes_.children()) svg.append_copy(shape);
  std::ostringstream written;
  whole.save(written, " ", pugi::format_indent | pugi::format_no_declaration);
  return written.str();
}

}  // namespace tensorop
