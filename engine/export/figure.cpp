#include "engine/export/figure.h"

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

using Point = Figure::Point;

constexpr double plot_right = Figure::width - 12;
constexpr double plot_top = 32;
constexpr double plot_bottom = Figure::height - 28;

/// The part of a figure that holds the data, and the values at its corners.
struct PlotArea {
  Point least;
  Point most;
  double left = 34;

  Point place(double x, double y) const {
    return {std::lerp(left, plot_right, (x - least[0]) / (most[0] - least[0])),
            std::lerp(plot_bottom, plot_top, (y - least[1]) / (most[1] - least[1]))};
  }

  std::vector<double> ticks(std::size_t axis) const {
    const double step = round_step((most.at(axis) - least.at(axis)) / 5);
    std::vector<double> values;
    const double first = std::ceil(least.at(axis) / step - 1e-3);
    for (int i = 0; i < 12 && (first + i) * step <= most.at(axis) + 1e-3 * step; ++i)
      values.push_back((first + i) * step + 0.0);
    return values;
  }

  Figure with_axes(std::string title, const std::string& x_name, const std::string& y_name,
                   bool has_y_ticks = true) const {
    Figure figure{title};
    figure.texts = {{{0, 9}, std::move(title), 0, 0x000000},
                    {{0, 23}, y_name},
                    {{(left + plot_right) / 2, Figure::height - 5}, x_name, 0.5}};
    for (const double tick : has_y_ticks ? ticks(1) : std::vector<double>()) {
      const double y = place(0, tick)[1];
      figure.lines.push_back(
          {{{left, y}, {plot_right, y}}, tick == 0 ? 0x777777U : 0xDDDDDDU, 0.5});
      figure.texts.push_back({{left - 3, y + 2.5}, format_number(tick), 1});
    }
    for (const double tick : ticks(0))
      figure.texts.push_back({{place(tick, 0)[0], plot_bottom + 11}, format_number(tick), 0.5});
    return figure;
  }
};

}  // namespace

Figure plot(std::string title, const std::string& x_name, const std::string& y_name,
            const std::vector<Figure::Line>& series, bool starts_at_zero) {
  const auto is_finite = [](const Point& point) {
    return std::abs(point[0]) < 1e100 && std::abs(point[1]) < 1e100;
  };
  PlotArea area{.least = {starts_at_zero ? 0 : 1e100, 0}, .most = {starts_at_zero ? 0 : -1e100, 0}};
  for (const Figure::Line& line : series) {
    for (const Point& point : line.points) {
      for (std::size_t axis = 0; axis < 2 && is_finite(point); ++axis) {
        area.least.at(axis) = std::min(area.least.at(axis), point.at(axis));
        area.most.at(axis) = std::max(area.most.at(axis), point.at(axis));
      }
    }
  }
  for (std::size_t axis = 0; axis < 2; ++axis)
    area.most.at(axis) = std::max(area.most.at(axis),
                                  area.least.at(axis) + 1e-9 * (1 + std::abs(area.least.at(axis))));
  const double step = round_step((area.most[1] - area.least[1]) / 5);
  area.least[1] = std::floor(area.least[1] / step + 1e-9) * step;
  area.most[1] = std::ceil(area.most[1] / step - 1e-9) * step;

  Figure figure = area.with_axes(std::move(title), x_name, y_name);
  double legend = plot_right;
  for (const Figure::Line& line : series) {
    Figure::Line& drawn = figure.lines.emplace_back(Figure::Line{{}, line.colour, line.width});
    for (const Point& point : line.points) {
      if (is_finite(point)) drawn.points.push_back(area.place(point[0], point[1]));
    }
    if (line.name.empty()) continue;
    figure.texts.push_back({{legend, 23}, line.name, 1, line.colour});
    legend -= 4.6 * static_cast<double>(line.name.size()) + 8;
  }
  return figure;
}

Figure bar_chart(std::string title, const std::string& x_name,
                 const std::vector<std::pair<std::string, double>>& bars) {
  const auto count = static_cast<double>(bars.size());
  PlotArea area{.least = {0, 0}, .most = {1e-9, count}, .left = 90};
  for (const auto& [name, value] : bars) {
    area.least[0] = std::min(area.least[0], value);
    area.most[0] = std::max(area.most[0], value);
  }
  Figure figure = area.with_axes(std::move(title), x_name, "", /*has_y_ticks=*/false);
  const double thickness = std::min(0.7 * (plot_bottom - plot_top) / count, 12.0);
  for (double y = count - 0.5; const auto& [name, value] : bars) {
    figure.lines.push_back({{area.place(0, y), area.place(value, y)},
                            value < 0 ? figure_orange : figure_blue,
                            thickness});
    figure.texts.push_back({{area.left - 4, area.place(0, y--)[1] + 2.5},
                            printable(cut_to(name, 20)) + (name.size() > 20 ? "…" : ""),
                            1});
  }
  figure.lines.push_back({{area.place(0, 0), area.place(0, count)}, 0x777777, 0.5});
  return figure;
}

Figure heat_map(std::string title, const std::string& x_name, const std::string& y_name,
                const std::vector<std::vector<double>>& counts, double least, double most) {
  const PlotArea area{{least, least}, {most, most}};
  Figure figure = area.with_axes(std::move(title), x_name, y_name);
  double greatest = 1;
  for (const auto& column : counts) greatest = std::max(greatest, std::ranges::max(column));
  const auto size = static_cast<double>(counts.size());
  const auto at = [&](double cell) { return std::lerp(least, most, cell / size); };
  for (double x = 0; const auto& column : counts) {
    for (double y = 0.5; const double count : column) {
      std::uint32_t colour = 0;
      for (const int shift : {16, 8, 0})
        colour |=
            std::lround(std::lerp(240.0, figure_blue >> shift & 0xFF, std::sqrt(count / greatest)))
            << shift;
      if (count > 0)
        figure.lines.push_back({{area.place(at(x), at(y)), area.place(at(x + 1), at(y))},
                                colour,
                                (plot_bottom - plot_top) / size});
      ++y;
    }
    ++x;
  }
  figure.lines.push_back({{area.place(least, least), area.place(most, most)}, figure_orange, 0.8});
  return figure;
}

}  // namespace noisefloor
