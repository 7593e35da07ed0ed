#include "engine/base/text.h"
#include "engine/export/report.h"
#include "engine/export/results.h"

namespace noisefloor {
namespace {

/// Names a table's label and its input columns.
std::string task_of(const Json& encoding) {
  const Json& columns = encoding.at("columns");
  const std::size_t label = encoding.at("label").get<std::size_t>() - 1;
  const auto name = [&](std::size_t i) { return in_quotes(columns.at(i).value("name", "")); };
  std::vector<std::string> inputs;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::string kind = columns[i].value("kind", "");
    if (i != label && kind != "ignore" && kind != "identifier") inputs.push_back(name(i));
  }
  return fmt::format("{}, from {}", name(label), shortened_list(inputs, 30));
}

void add_scores(const Prepared& data, const Scores& scores, Report::Section& section) {
  for (const Headline& figure : all_scores(scores))
    section.rows.push_back({"Held-out " + figure.name, beside_guess(figure)});
  if (std::string caveat = accuracy_caveat(scores); !caveat.empty())
    section.rows.push_back({"Which score counts", std::move(caveat)});
  if (!scores.risks.empty())
    section.rows.push_back({"Threshold", describe_threshold(scores.risks, scores.threshold, data)});
  if (scores.confusion.size() == 2 && scores.confusion[0].size() == 2) {
    const auto called = [&](std::size_t truth) {
      return fmt::format("Of {}, {} are called so and {} are not.", in_quotes(data.classes[truth]),
                         format_count(scores.confusion[truth][truth]),
                         format_count(scores.confusion[truth][1 - truth]));
    };
    section.rows.push_back(
        {"Confusion matrix", called(data.positive_class) + ' ' + called(1 - data.positive_class)});
  }
  std::vector<std::string> entries;
  for (std::size_t i = 0; i < scores.class_accuracy.size(); ++i) {
    if (std::isfinite(scores.class_accuracy[i].value))
      entries.push_back(printable(cut_to(data.classes[i], 60)) + ' ' +
                        score_text(scores.class_accuracy[i], true));
  }
  if (!entries.empty())
    section.rows.push_back({"By class", shortened_list(std::exchange(entries, {}), 40)});
  for (const auto& [name, text] : describe_groups(scores, data))
    entries.push_back(fmt::format("{} ({})", name, text));
  if (!entries.empty()) section.rows.push_back({"By group", shortened_list(entries, 40)});
  if (scores.loss.margin > 0) {
    section.rows.push_back({"Margins",
                            "The scores, the counts and the charts of them have noise, which stays "
                            "within each margin 19 times in 20. "
                            "Other held-out records would give other scores too."});
  }
}

std::vector<Figure> score_figures(const Scores& scores) {
  if (const PredictionGrid& grid = scores.grid; !grid.counts.empty())
    return {heat_map("Predicted against true", "true", "predicted", grid.counts, grid.least,
                     grid.most)};
  if (scores.risks.empty() || std::isnan(scores.auc.value)) return {};
  const Confusion totals = confusion_at(scores.risks, 0);
  const double rate = totals.positives / (totals.positives + totals.negatives);
  const CurvePoints calibration = calibration_curve(scores.risks);
  const double reach = calibration.empty() ? 1 : std::min(1.15 * calibration.back()[0], 1.0);
  const auto beside = [](const CurvePoints& curve, const CurvePoints& reference, const char* name) {
    return std::vector<Figure::Line>{{reference, figure_grey, 0.8, name},
                                     {curve, figure_blue, 1.5, "model"}};
  };
  return {plot("ROC", "false-positive rate", "true-positive rate",
               beside(roc_curve(scores.risks), {{0, 0}, {1, 1}}, "guess")),
          plot("Precision against recall", "recall", "precision",
               beside(precision_curve(scores.risks), {{0, rate}, {1, rate}}, "guess")),
          plot("Calibration", "predicted probability", "observed share",
               beside(calibration, {{0, 0}, {reach, reach}}, "ideal"))};
}

Figure effect_figure(const ColumnEffect& effect, const std::string& unit) {
  const std::string title = "Effect of " + in_quotes(cut_to(effect.name, 40));
  const std::vector<double>& heights = effect.curves[0];
  if (effect.values.empty()) {
    std::vector<std::pair<std::string, double>> bars;
    bars.reserve(heights.size());
    for (std::size_t i = 0; i < heights.size(); ++i)
      bars.emplace_back(effect.categories[i], heights[i]);
    std::ranges::sort(bars, std::greater(), &std::pair<std::string, double>::second);
    // The six highest and the six lowest.
    if (bars.size() > 12) bars.erase(bars.begin() + 6, bars.end() - 6);
    return bar_chart(title, unit, bars);
  }
  Figure::Line line{{}, figure_blue, 1.5};
  for (std::size_t i = 0; i < heights.size(); ++i)
    line.points.push_back(
        {effect.is_date ? year_of(effect.values[i]) : effect.values[i], heights[i]});
  return plot(title, effect.is_date ? "year" : "value", unit, {line}, /*starts_at_zero=*/false);
}

void add_effects(const Publication& publication, Report::Section& section) {
  constexpr std::size_t most_bars = 12;
  constexpr std::size_t most_curves = 10;
  const std::vector<ColumnEffect> effects = column_effects(publication);
  if (effects.empty()) return;
  const std::string unit = effect_unit(*publication.data);
  const auto first = [&](std::size_t count) {
    return std::span(effects).first(std::min(count, effects.size()));
  };
  std::vector<std::pair<std::string, double>> bars;
  std::vector<std::string> entries;
  for (const ColumnEffect& effect : first(most_bars)) {
    bars.emplace_back(effect.name, effect.importance);
    entries.push_back(in_quotes(effect.name) + ' ' + format_number(effect.importance, 2));
  }
  section.rows.push_back(
      {"Importance", joined(entries) + ". Each is the standard deviation of the column's effect on "
                                       "the model, which need not be a cause."});
  section.figures.push_back(bar_chart("Importance", unit, bars));
  for (const ColumnEffect& effect : first(most_curves)) {
    if (effect.curves.size() == 1 && !effect.curves[0].empty())
      section.figures.push_back(effect_figure(effect, unit));
  }
}

const char* loading_code(const Publication& publication) {
  if (has_scorer(publication)) return R"py(import score; score.predict("new.csv"))py";
  if (!publication.imported.is_null())
    return R"py(from load_model import load; load(".", model))py";
  if (publication.base.is_null()) return R"py(from load_model import load; model = load("."))py";
  return publication.data->takes_tokens
             ? R"py(transformers.AutoModelForSequenceClassification.from_pretrained("."))py"
             : R"py(timm.create_model("local-dir:.", pretrained=True))py";
}

}  // namespace

void add_model_section(const Publication& publication, Report& report) {
  const Prepared& data = *publication.data;
  Report::Section& section = report.sections.emplace_back(Report::Section{
      "The model",
      {{"Model", fmt::format("{}, with {} trained parameters", publication.model_name,
                             format_count(publication.trainable))}}});
  if (data.encoding.contains("columns"))
    section.rows.push_back({"Predicts", task_of(data.encoding)});
  if (!publication.imported.is_null() && !publication.imported.at("group_norms").empty()) {
    section.rows.push_back(
        {"BatchNorm",
         "It was trained as GroupNorm. load_model.py makes the same change to your model."});
  }
  if (!publication.credit.empty()) section.rows.push_back({"Credit", publication.credit});
  if (publication.scores) {
    add_scores(data, **publication.scores, section);
    section.figures = score_figures(**publication.scores);
  } else {
    section.rows.push_back({"Scores", "None. They are drawn once, when a run reaches its end."});
  }
  add_effects(publication, section);
  section.rows.push_back({"To load its export", loading_code(publication), true});
}

}  // namespace noisefloor
