#pragma once

#include "engine/workspace/stored_run.h"

// Values as JSON, for the workspace and for other processes.
namespace noisefloor::fields_json {

// Each `fields` names the members of a type once, for writing and for reading.

struct Writer {
  template <typename T>
  void operator()(const char* key, const T& value) {
    if constexpr (std::is_same_v<T, History>) {
      json[key] = format_history(value);
    } else if constexpr (std::is_same_v<T, double>) {
      // JSON has no word for these. A figure that is absent is left out.
      if (!std::isnan(value)) json[key] = std::isinf(value) ? Json("inf") : Json(value);
    } else {
      json[key] = value;
    }
  }

  Json json = Json::object();
};

template <typename T>
void read_value(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, History>) {
    if (!json.get_ref<const std::string&>().empty()) value = parse_history(json.get<std::string>());
  } else if constexpr (std::is_floating_point_v<T>) {
    value = json.is_number() ? json.get<T>() : json.is_null() ? NAN : INFINITY;
  } else if constexpr (std::is_same_v<T, std::vector<double>> ||
                       std::is_same_v<T, std::vector<float>>) {
    for (const Json& item : json) read_value(item, value.emplace_back());
  } else {
    value = json.get<T>();
  }
}

struct Reader {
  template <typename T>
  void operator()(const char* key, T& value) const {
    if (const auto found = json.find(key); found != json.end()) read_value(*found, value);
  }

  const Json& json;
};

template <typename T, typename Wanted>
concept Of = std::is_same_v<std::remove_const_t<T>, Wanted>;

#define FIELD(name) visit(#name, value.name)

void fields(Of<RunEntry> auto& value, auto& visit) {
  FIELD(mode), FIELD(data), FIELD(fingerprint), FIELD(model), FIELD(noise_multiplier),
      FIELD(max_grad_norm), FIELD(learning_rate);
  FIELD(batch_size), FIELD(planned_steps), FIELD(delta), FIELD(steps), FIELD(epsilon),
      FIELD(steered), FIELD(accuracy), FIELD(rmse), FIELD(seconds);
}

void fields(Of<StepReport> auto& value, auto& visit) {
  FIELD(step), FIELD(seconds), FIELD(noise_multiplier), FIELD(max_grad_norm), FIELD(learning_rate),
      FIELD(steered), FIELD(drawn), FIELD(dropped);
  FIELD(loss), FIELD(norm_low), FIELD(norm_median), FIELD(norm_high), FIELD(share_clipped),
      FIELD(signal), FIELD(noise), FIELD(turn), FIELD(layer_norms);
  FIELD(change.noise_multiplier), FIELD(change.max_grad_norm), FIELD(change.learning_rate);
}

void fields(Of<Evaluation> auto& value, auto& visit) {
  FIELD(step), FIELD(loss), FIELD(accuracy), FIELD(auc), FIELD(rmse), FIELD(class_accuracy),
      FIELD(group_accuracy), FIELD(confusion);
}

void fields(Of<TrainerState> auto& value, auto& visit) {
  FIELD(history), FIELD(updates), FIELD(noise_multiplier), FIELD(max_grad_norm),
      FIELD(learning_rate), FIELD(chunk_size);
}

void fields(Of<Arrangement> auto& value, auto& visit) {
  FIELD(device), FIELD(threads), FIELD(lanes), FIELD(chunk_size), FIELD(pads_chunks),
      FIELD(is_repeatable), FIELD(memory_limit), FIELD(workers);
}

void fields(Of<DataSummary> auto& value, auto& visit) {
  FIELD(name), FIELD(credit), FIELD(kind), FIELD(input.shape), FIELD(input.is_tokens),
      FIELD(input.vocabulary), FIELD(classes), FIELD(outputs), FIELD(vocabulary);
  FIELD(target_scale), FIELD(train_records), FIELD(test_records), FIELD(encoding), FIELD(groups),
      FIELD(identity.fingerprint), FIELD(identity.sequence);
  FIELD(input.is_pretrained), FIELD(pretrained);
}

void fields(Of<Certificate> auto& value, auto& visit) {
  FIELD(history), FIELD(epsilon), FIELD(orders);
}

void fields(Of<RunPlan> auto& value, auto& visit) {
  FIELD(layers), FIELD(records), FIELD(sample_rate), FIELD(steps), FIELD(noise_multiplier),
      FIELD(notices);
}

void fields(Of<Activity> auto& value, auto& visit) { FIELD(text), FIELD(fraction); }

void fields(Of<SweepProgress> auto& value, auto& visit) {
  FIELD(id), FIELD(state), FIELD(trial), FIELD(trials), FIELD(point), FIELD(fraction),
      FIELD(seconds_left), FIELD(problem);
}

void fields(Of<RunOptions> auto& value, auto& visit) {
  FIELD(device), FIELD(threads), FIELD(memory_limit), FIELD(workspace), FIELD(checkpoint_seconds);
}

#undef FIELD

Json written(const auto& value) {
  Writer writer;
  fields(value, writer);
  return std::move(writer.json);
}

void read(const Json& json, auto& value) {
  const Reader reader{json};
  fields(value, reader);
}

}  // namespace noisefloor::fields_json
