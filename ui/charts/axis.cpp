#include "ui/charts/axis.h"

#include <algorithm>
#include <cmath>

#include "ui/base/text.h"

namespace noisefloor::ui {
namespace {

std::vector<double> multiples(double step, double low, double high) {
  std::vector<double> values;
  const double first = std::ceil(low / step - 1e-9);
  for (int i = 0; i < 50 && (first + i) * step <= high + step * 1e-9; ++i)
    values.push_back((first + i) * step + 0.0);
  return values;
}

}  // namespace

bool Axis::canShow(double value) const { return std::abs(value) < 1e150 && (!isLog || value > 0); }
double Axis::position(double value) const { return isLog ? std::log10(value) : value; }
double Axis::value(double position) const { return isLog ? std::pow(10.0, position) : position; }

QString Axis::text(double value) const {
  if (!labels.empty()) return labels.value(qRound(value));
  return format ? format(value) : isWhole ? countText(std::llround(value)) : numberText(value);
}

void Axis::fit(double lowest, double highest, bool rounded) {
  if (!(lowest <= highest)) std::tie(lowest, highest) = std::pair(0.0, 1.0);
  const bool isLowFixed = least && canShow(*least);
  if (isLowFixed) lowest = position(*least);
  if (most) highest = position(*most);
  if (!(highest - lowest > 1e-9 * std::abs(highest))) {
    const double room = isLog || lowest == 0 ? 0.5 : std::abs(lowest) / 10;
    highest = lowest + room;
    lowest -= isLowFixed ? 0 : room;
  }
  // Rounding outwards also keeps the view still while data comes in.
  const double step = round_step((highest - lowest) / 10);
  low = rounded && !isLowFixed ? std::floor(lowest / step - 0.05) * step : lowest;
  high = rounded && !most ? std::ceil(highest / step + 0.05) * step : highest;
  if (!isLog && lowest >= 0) low = std::max(low, 0.0);
}

std::vector<double> Axis::ticks(int wanted) const {
  wanted = std::max(wanted, 2);
  std::vector<double> values = roundValues(wanted);
  // Two ticks are too few, so a slightly denser set is tried. One tick gives no scale at all, so
  // the density then rises until there are two.
  if (values.size() < 3) values = roundValues(wanted + 1);
  for (int more = 2; more <= 8 && values.size() < 2; ++more) values = roundValues(wanted + more);
  return values;
}

std::vector<double> Axis::roundValues(int wanted) const {
  if (!labels.empty()) return multiples(std::ceil((high - low) / wanted), low, high);
  if (!isLog || high - low < 0.7) {
    const double step = round_step((value(high) - value(low)) / wanted);
    return multiples(isWhole ? std::max(step, 1.0) : step, value(low), value(high));
  }
  const double perDecade = wanted / (high - low);
  const std::vector<double> leads = perDecade >= 2.5   ? std::vector{1.0, 2.0, 5.0}
                                    : perDecade >= 1.7 ? std::vector{1.0, 3.0}
                                                       : std::vector{1.0};
  std::vector<double> values;
  for (const double exponent : multiples(std::ceil(1 / perDecade), low - 1, high)) {
    for (const double lead : leads) {
      const double place = exponent + std::log10(lead);
      if (place >= low - 1e-9 && place <= high + 1e-9)
        values.push_back(lead * std::pow(10.0, exponent));
    }
  }
  return values;
}

QString Axis::tickText(double value) const {
  if (!labels.empty()) return text(value);
  if (numberText(value, 6) == "0.0001") return "1e-4";
  const double size = std::abs(value);
  if (size >= 1e6 && size < 1e9) return numberText(value / 1e6, 6) + "M";
  return size >= 1e4 && size < 1e6 ? numberText(value / 1e3, 6) + "k" : numberText(value, 6);
}

}  // namespace noisefloor::ui
