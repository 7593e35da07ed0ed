#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace noisefloor {

/// A line chart, laid out as lines and labels that the HTML and the PDF report both draw.
struct Figure {
  using Point = std::array<double, 2>;

  struct Line {
    std::vector<Point> points;
    std::uint32_t colour = 0;
    double width = 1;
    std::string name;
  };

  struct Text {
    Point place;  ///< On its baseline.
    std::string text;
    double alignment = 0;  ///< 0 starts there, 0.5 is centred and 1 ends there.
    std::uint32_t colour = 0x555555;
  };

  static constexpr double width = 245;
  static constexpr double height = 175;
  static constexpr double text_size = 7.5;

  std::string title;
  std::vector<Line> lines;
  std::vector<Text> texts;
};

/// Lays out `series`, whose points are in the units of the data. Both axes start at 0.
Figure plot(std::string title, const std::string& x_name, const std::string& y_name,
            const std::vector<Figure::Line>& series);

}  // namespace noisefloor
