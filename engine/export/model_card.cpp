#include "engine/export/model_card.h"

namespace noisefloor {
namespace {

Json finite_or_null(double value) { return std::isfinite(value) ? Json(value) : Json(); }

std::string assumption(const Publication& publication) {
  const Guarantee& guarantee = publication.guarantee;
  if (guarantee.is_public) return "The data is public. Any ε is that of the training alone.";
  if (!guarantee.is_certified) return "This model is not certified, and has no privacy guarantee.";
  return fmt::format(
      "One {} is added or removed. The settings, the files' layout{} and what the schema declares "
      "are public. Settings that were chosen from earlier runs are outside ε.",
      publication.data->unit == "person" ? "person, with all their rows," : "row",
      publication.data->unprotected_records > 0 ? ", the held-out records" : "");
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
                                   {"test_rmse", scores.rmse}}) {
    json[key] = finite_or_null(score.value);
    if (score.margin > 0) margins[key] = score.margin;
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
  json["confusion_matrix"] = scores.confusion;
  json["margins"] = margins;
  return json;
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
  }
  if (const Json& base = publication.base; !base.is_null()) {
    card["pretrained"] = {{"name", base.at("name")},
                          {"revision", base.at("revision")},
                          {"train", *publication.model.train}};
  }
  return card;
}

}  // namespace noisefloor
