#include "engine/export/model_card.h"

#include <array>

namespace noisefloor {
namespace {

Json finite_or_null(double value) { return std::isfinite(value) ? Json(value) : Json(); }

Json guarantee(const RunResult& result, const DataSummary& data) {
  const PrivacySpec& privacy = result.plan.experiment.privacy;
  return {
      {"epsilon", finite_or_null(result.epsilon)},
      {"delta", result.plan.delta()},
      {"accountant", privacy.accountant},
      {"noise_multiplier", result.plan.noise_multiplier},
      {"sample_rate", result.plan.sample_rate},
      {"history", format_history(certified_history(result))},
      {"records", result.plan.records},
      {"unprotected_records", data.test_records},
      {"mode", privacy.mode},
      {"steerable", privacy.steerable},
      {"seeded", result.plan.experiment.training.seed.has_value()},
      {"steered", result.steered},
      {"assumes",
       "One training record is added or removed. The number of records, the columns and the set of "
       "labels are public. Held-out records, and settings chosen from earlier runs, are outside "
       "ε."}};
}

}  // namespace

std::string_view status_name(RunResult::Status status) {
  constexpr std::array names{"finished", "budget_reached", "stopped"};
  return names.at(static_cast<std::size_t>(status));
}

const History& certified_history(const RunResult& result) {
  return result.plan.certificate ? result.plan.certificate->history : result.history;
}

Json model_card(const RunResult& result, const DataSummary& data) {
  Json card{{"version", model_card_version},
            {"layers", result.plan.layers},
            {"encoding", data.encoding},
            {"classes", data.classes},
            {"privacy", guarantee(result, data)}};
  if (!data.pretrained.is_null()) {
    card["pretrained"] = {{"name", data.pretrained.at("name")},
                          {"revision", data.pretrained.at("revision")},
                          {"train", *result.plan.experiment.model.train}};
  }
  return card;
}

Json result_to_json(const RunResult& result, const DataSummary& data) {
  const Evaluation& test = result.evaluation;
  Json json{{"id", result.id},
            {"status", status_name(result.status)},
            {"steps", total_steps(result.history)},
            {"lost_steps", result.lost_steps},
            {"planned_steps", result.plan.steps},
            {"parameters", result.plan.model.parameters},
            {"trainable_parameters", result.plan.model.trainable}};
  json.update(guarantee(result, data));
  json.update({{"test_accuracy", finite_or_null(test.accuracy)},
               {"test_loss", finite_or_null(test.loss)},
               {"test_auc", finite_or_null(test.auc)},
               {"test_rmse", finite_or_null(test.rmse)},
               {"classes", data.classes},
               {"class_accuracy", test.class_accuracy},
               {"groups", data.groups},
               {"group_accuracy", test.group_accuracy},
               {"confusion_matrix", test.confusion},
               {"device", result.arrangement.device},
               {"workers", result.arrangement.workers},
               {"threads", result.arrangement.threads},
               {"chunk_size", result.arrangement.chunk_size},
               {"train_seconds", result.seconds}});
  return json;
}

}  // namespace noisefloor
