#include "engine/nn/graph/numbers.h"

namespace noisefloor::graph {

IValue arithmetic(const std::string& op, const std::vector<IValue>& numbers) {
  if (numbers.empty() || !std::ranges::all_of(numbers, &IValue::isScalar)) return {};
  const std::string name = op.substr(op.rfind('.') + 1);
  const double a = numbers.front().toScalar().toDouble();
  const double b = numbers.back().toScalar().toDouble();
  const std::map<std::string, bool> truths{{"eq", a == b},
                                           {"ne", a != b},
                                           {"lt", a < b},
                                           {"le", a <= b},
                                           {"gt", a > b},
                                           {"ge", a >= b},
                                           {"and_", a != 0 && b != 0},
                                           {"or_", a != 0 || b != 0},
                                           {"sym_not", a == 0}};
  if (truths.contains(name)) return truths.at(name);
  const std::map<std::string, double> fractions{{"truediv", a / b},
                                                {"sym_float", a},
                                                {"sym_sqrt", std::sqrt(a)},
                                                {"_sym_sqrt", std::sqrt(a)}};
  if (fractions.contains(name)) return fractions.at(name);
  const std::map<std::string, double> rounded{{"sym_int", std::trunc(a)},
                                              {"trunc", std::trunc(a)},
                                              {"floor", std::floor(a)},
                                              {"ceil", std::ceil(a)}};
  const std::map<std::string, double> others{{"add", a + b},
                                             {"sub", a - b},
                                             {"mul", a * b},
                                             {"neg", -a},
                                             {"pos", a},
                                             {"pow", std::pow(a, b)},
                                             {"floordiv", std::floor(a / b)},
                                             {"mod", a - b * std::floor(a / b)},
                                             {"sym_max", std::max(a, b)},
                                             {"sym_min", std::min(a, b)}};
  if (!rounded.contains(name) && !others.contains(name)) return {};
  const double result = (rounded.contains(name) ? rounded : others).at(name);
  const bool is_whole = rounded.contains(name) || std::ranges::all_of(numbers, &IValue::isInt);
  return is_whole && std::abs(result) < 0x1p53 && result == std::floor(result)
             ? IValue(static_cast<std::int64_t>(result))
             : IValue(result);
}

}  // namespace noisefloor::graph
