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

/// Lays out `series`, whose points are in the units of the data. Unless `starts_at_zero`, the axes
/// start at the least values.
Figure plot(std::string title, const std::string& x_name, const std::string& y_name,
            const std::vector<Figure::Line>& series, bool starts_at_zero = true);

/// A bar from 0 for each name, from the top down.
Figure bar_chart(std::string title, const std::string& x_name,
                 const std::vector<std::pair<std::string, double>>& bars);

/// A square of cells that are darker for greater counts. `counts` is [x][y], and both axes run from
/// `least` to `most`.
Figure heat_map(std::string title, const std::string& x_name, const std::string& y_name,
                const std::vector<std::vector<double>>& counts, double least, double most);

inline constexpr std::uint32_t figure_blue = 0x0072B2;
inline constexpr std::uint32_t figure_orange = 0xD55E00;
inline constexpr std::uint32_t figure_grey = 0x888888;

}  // namespace noisefloor
