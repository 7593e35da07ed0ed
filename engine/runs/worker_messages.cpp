#include "engine/runs/worker_messages.h"

#include <sodium.h>

#include "engine/store/fields.h"
#include "engine/store/workspace.h"

namespace noisefloor::workers {
namespace {

using fields_json::written;

constexpr std::string_view line_prefix = "noisefloor:";

template <typename T>
T read_as(const Json& json) {
  T value;
  fields_json::read(json, value);
  return value;
}

Json run_to_json(const StoredRun& run) {
  Json metrics = Json::array();
  for (const StepReport& report : run.steps) metrics.push_back(metrics_to_json(report));
  for (const Evaluation& evaluation : run.evaluations)
    metrics.push_back(metrics_to_json(evaluation));
  return {{"status", run.entry.status},
          {"summary", summary_to_json(run.entry)},
          {"fixed", fixed_part(run)},
          {"moving", moving_part(run)},
          {"metrics", metrics}};
}

struct Encoder {
  Json operator()(const Activity& activity) const { return {{"activity", written(activity)}}; }
  Json operator()(const DataReady& /*ready*/) const { return {}; }
  Json operator()(const Started& started) const {
    return {{"started",
             {{"id", started.id},
              {"arrangement", written(started.compute)},
              {"earlier", started.earlier ? run_to_json(*started.earlier) : Json()}}}};
  }
  Json operator()(const StepReport& report) const { return {{"step", written(report)}}; }
  Json operator()(const Evaluation& evaluation) const {
    return {{"evaluation", written(evaluation)}};
  }
  Json operator()(const Paused& paused) const { return {{"paused", paused.is_at_budget}}; }
  Json operator()(const Notice& notice) const {
    return {{"notice", Json::array({notice.text, notice.is_danger})}};
  }
  Json operator()(const RunResult& result) const { return {{"result", result.id}}; }
  Json operator()(const SweepProgress& sweep) const { return {{"sweep", written(sweep)}}; }
  Json operator()(const Failure& failure) const {
    return {{"failure",
             {{"message", failure.message},
              {"key", failure.key},
              {"is_bad_input", failure.is_bad_input}}}};
  }
  Json operator()(const Abandoned& /*abandoned*/) const { return {{"abandoned", true}}; }
};

Started started_from(const Json& json, const fs::path& workspace) {
  const StoredRun now = Workspace(workspace).run(json.at("id"), false);
  Started started{now.entry.id, now.plan, read_as<ComputeConfig>(json.at("arrangement"))};
  started.data = std::make_shared<DataSummary>(now.data);
  const Json& then = json.at("earlier");
  if (then.is_null()) return started;
  auto earlier = std::make_shared<StoredRun>(now.entry, now.folder);
  earlier->entry.status = then.at("status");
  read_summary(then.at("summary"), earlier->entry);
  read_parts(then.at("fixed"), then.at("moving"), *earlier);
  for (const Json& one : then.at("metrics")) read_metrics(one, *earlier);
  started.earlier = earlier;
  return started;
}

}  // namespace

// A line is CBOR in hexadecimal, because JSON cannot hold infinity or a path that is not UTF-8.
std::string to_line(const Json& message) {
  const std::vector<std::uint8_t> bytes = Json::to_cbor(message);
  std::string digits(2 * bytes.size() + 1, 0);
  return std::string(line_prefix) +
         sodium_bin2hex(digits.data(), digits.size(), bytes.data(), bytes.size());
}

std::optional<Json> from_line(std::string_view line) {
  if (!line.starts_with(line_prefix)) return {};
  line.remove_prefix(line_prefix.size());
  std::vector<std::uint8_t> bytes(line.size() / 2 + 1);
  std::size_t size = 0;
  if (sodium_hex2bin(bytes.data(), bytes.size(), std::to_address(line.begin()), line.size(), "\r",
                     &size, nullptr) != 0)
    throw std::runtime_error("a message between the workers was garbled");
  bytes.resize(size);
  return Json::from_cbor(bytes);
}

Json options_to_json(const RunOptions& options) { return written(options); }
RunOptions options_from_json(const Json& json) { return read_as<RunOptions>(json); }

Json steering_to_json(const Steering& steering) {
  const auto given = [](const auto& value) { return value ? Json(*value) : Json(); };
  return Json::array({given(steering.noise_multiplier), given(steering.max_grad_norm),
                      given(steering.learning_rate), given(steering.measure_clipping_angle),
                      given(steering.seconds_per_step), steering.passes_budget});
}

Steering steering_from_json(const Json& json) {
  const auto number = [&](std::size_t i) {
    return json.at(i).is_null() ? std::nullopt : std::optional(json[i].get<double>());
  };
  return {number(0), number(1),
          number(2), json.at(3).is_null() ? std::nullopt : std::optional(json[3].get<bool>()),
          number(4), json.at(5)};
}

Json progress_to_json(const Progress& progress) { return std::visit(Encoder(), progress); }

Progress progress_from_json(const Json& json, const fs::path& workspace) {
  const std::string kind = json.begin().key();
  const Json& value = json.front();
  if (kind == "activity") return read_as<Activity>(value);
  if (kind == "started") return started_from(value, workspace);
  if (kind == "step") return read_as<StepReport>(value);
  if (kind == "evaluation") return read_as<Evaluation>(value);
  if (kind == "paused") return Paused{value};
  if (kind == "notice") return Notice{value.at(0), value.at(1)};
  if (kind == "result") return result_of(Workspace(workspace).run(value, false));
  if (kind == "sweep") return read_as<SweepProgress>(value);
  if (kind == "failure")
    return Failure{value.at("message"), value.at("key"), value.at("is_bad_input")};
  return Abandoned{};
}

}  // namespace noisefloor::workers
