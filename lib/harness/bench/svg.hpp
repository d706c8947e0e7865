#pragma once

#include <pugixml.hpp>
#include <span>
#include <string>
#include <string_view>

namespace tensorop {

/// A picture on a white ground.
class Svg {
 public:
  struct Point {
    double x = 0;
    double y = 0;
  };
  enum class Anchor { start, middle, end };
  enum class Font { plain, title, small_print };

  static constexpr std::string_view grid_colour = "#e2e2e2";
  /// From Okabe and Ito's palette, which stays distinct with colour blindness.
  static std::string_view series_colour(std::size_t index);

  void rectangle(Point corner, double width, double height, std::string_view colour);
  void dot(Point centre, std::string_view colour);
  void line(std::span<const Point> points, std::string_view colour, double width, bool dashed = false);
  void line(Point from, Point to, std::string_view colour, double width, bool dashed = false);
  /// `at` is level with the middle of the letters.
  void text(Point at, std::string_view words, Anchor anchor = Anchor::start, Font font = Font::plain);

  [[nodiscard]] std::string document(double width, double height) const;

  /// A generous estimate, since the viewer chooses the font.
  static double width_of(std::string_view words) { return 7.2 * static_cast<double>(words.size()); }

 private:
  pugi::xml_document shapes_;
};

}  // namespace tensorop
