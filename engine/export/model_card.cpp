#include "engine/export/model_card.h"

#include "engine/base/text.h"
#include "engine/spec/headline.h"

namespace noisefloor {
namespace {

Json finite_or_null(double value) { return std::isfinite(value) ? Json(value) : Json(); }

std::string assumption(const Publication& publication) {
  const Guarantee& guarantee = publication.guarantee;
  if (guarantee.is_public) return "The data is public. Any ε is that of the training alone.";
  if (!guarantee.is_certified) return "This model is not certified, and has no privacy guarantee.";
  return fmt::format(
      "One {} is added or removed. The settings, the files' layout{} and what the schema declares "
      "are public. Settings that were chosen from {} are outside ε.",
      publication.data->unit == "person" ? "person, with all their rows," : "row",
      publication.data->unprotected_records > 0 ? ", the held-out records" : "",
      publication.ledger.covers_tuning ? "exact results on the real data" : "earlier runs");
}

}  // namespace

Json guarantee_to_json(const Publication& publication) {
  const Guarantee& guarantee = publication.guarantee;
  const Overhead& overhead = guarantee.overhead;
  const bool has_scores = guarantee.scores_sigma > 0 && std::isfinite(guarantee.scores_sigma);
  return {{"epsilon", guarantee.claims_epsilon() ? Json(guarantee.epsilon) : Json()},
          {"delta", guarantee.delta},
          {"certified", guarantee.is_certified},
          {"unit", publication.data->unit},
          {"accountant", guarantee.privacy.accountant},
          {"noise_multiplier", guarantee.noise_multiplier},
          {"sample_rate", guarantee.sample_rate},
          {"history", format_history(overhead.before(guarantee.steps))},
          {"scores_history",
           has_scores ? Json(format_history(overhead.before({{guarantee.scores_sigma, 1, 1}})))
                      : Json()},
          {"count_epsilon", overhead.count_epsilon},
          {"reserved_delta", overhead.reserved_delta},
          {"inherited_epsilon", guarantee.inherited_epsilon},
          {"covers_tuning", publication.ledger.covers_tuning},
          {"records", publication.data->records},
          {"unprotected_records", publication.data->unprotected_records},
          {"mode", guarantee.privacy.mode},
          {"steerable", guarantee.privacy.steerable},
          {"seeded", guarantee.is_seeded},
          {"steered", guarantee.is_steered},
          {"narrow_guarantee", guarantee.is_narrow},
          {"assumes", assumption(publication)}};
}

Json scores_to_json(const Prepared& data, const Scores& scores) {
  Json json;
  Json margins = Json::object();
  for (const auto& [key, score] : {std::pair("test_accuracy", scores.accuracy),
                                   {"test_loss", scores.loss},
                                   {"test_auc", scores.auc},
                                   {"test_rmse", scores.rmse},
                                   {"guess_accuracy", scores.guess_accuracy},
                                   {"guess_loss", scores.guess_loss},
                                   {"guess_rmse", scores.guess_rmse}}) {
    json[key] = finite_or_null(score.value);
    if (score.margin > 0) margins[key] = score.margin;
  }
  if (headline_of(scores).name == "perplexity") {
    json["test_perplexity"] = finite_or_null(scores.perplexity.value);
    if (scores.perplexity.margin > 0) margins["test_perplexity"] = scores.perplexity.margin;
  }
  const auto add_parts = [&](const char* key, const std::vector<Score>& parts) {
    json[key] = Json::array();
    for (const Score& part : parts) {
      json[key].push_back(finite_or_null(part.value));
      if (part.margin > 0) margins[key].push_back(part.margin);
    }
  };
  json["classes"] = data.classes;
  add_parts("class_accuracy", scores.class_accuracy);
  json["groups"] = data.groups;
  add_parts("group_accuracy", scores.group_accuracy);
  add_parts("group_auc", scores.group_auc);
  add_parts("group_rmse", scores.group_rmse);
  json["confusion_matrix"] = scores.confusion;
  json["headline"] = "test_" + lower_case(headline_of(scores).name);
  const std::optional<bool> is_better = beats_a_guess(scores);
  json["beats_a_guess"] = is_better ? Json(*is_better) : Json();
  if (!scores.risks.empty()) {
    const Confusion counts = confusion_at(scores.risks, 0);
    json.update({{"positive_class", data.classes.at(data.positive_class)},
                 {"threshold", scores.threshold},
                 {"positive_rate",
                  finite_or_null(counts.positives / (counts.positives + counts.negatives))},
                 {"mean_risk", finite_or_null(mean_risk(scores.risks))}});
  }
  json["margins"] = margins;
  return json;
}

Json histograms_to_json(const Scores& scores) {
  Json json = Json::object();
  if (const RiskHistogram& risks = scores.risks; !risks.empty()) {
    json["risk_histogram"] = {{"edges", risks.edges},
                              {"means", risks.means},
                              {"negatives", risks.negatives},
                              {"positives", risks.positives},
                              {"noise", risks.noise}};
  }
  if (const PredictionGrid& grid = scores.grid; !grid.counts.empty())
    json["prediction_grid"] = {{"least", grid.least}, {"most", grid.most}, {"counts", grid.counts}};
  return json;
}

std::vector<double> decision_weights(const Json& card) {
  const std::vector<std::string> classes = card.at("classes");
  const Json decision = card.value("decision", Json::object());
  std::vector<double> weights = decision.value("class_weights", std::vector(classes.size(), 1.0));
  if (weights.size() != classes.size()) refuse("it needs one class weight for each class");
  if (!decision.contains("threshold")) return weights;
  const double threshold = decision["threshold"];
  const std::string positive = decision.at("positive_class");
  if (classes.size() != 2 || std::ranges::count(classes, positive) != 1 ||
      !(threshold > 0 && threshold < 1))
    refuse("its threshold must be between 0 and 1, and about one of two classes");
  for (std::size_t i = 0; i < 2; ++i)
    weights[i] = classes[i] == positive ? 1 - threshold : threshold;
  return weights;
}

Json model_card(const Publication& publication) {
  const Prepared& data = *publication.data;
  Json card{{"version", model_card_version},
            {"layers", publication.layers},
            {"encoding", data.encoding},
            {"classes", data.classes},
            {"privacy", guarantee_to_json(publication)}};
  if (publication.scores) {
    card["scores"] = scores_to_json(data, **publication.scores);
    card["scores"].erase("classes");
    card["scores"].update(histograms_to_json(**publication.scores));
  }
  if (!std::isnan(publication.threshold)) {
    card["decision"] = {{"positive_class", data.classes.at(data.positive_class)},
                        {"threshold", publication.threshold}};
  } else if (!publication.class_weights.empty()) {
    card["decision"] = {{"class_weights", publication.class_weights}};
  }
  if (publication.padding >= 0) card["padding"] = publication.padding;
  if (!publication.imported.is_null()) card["imported"] = publication.imported;
  if (const Json& base = publication.base; !base.is_null()) {
    card["pretrained"] = {{"name", base.at("name")},
                          {"revision", base.at("revision")},
                          {"train", *publication.model.train}};
  }
  return card;
}

}  // namespace noisefloor
