#include "engine/privacy/statistics/preparation.h"

#include <set>

#include "engine/accounting/gdp.h"
#include "engine/data/arrays/array_contributions.h"
#include "engine/data/table/cell_contributions.h"
#include "engine/data/table/table_contributions.h"

namespace noisefloor {
namespace {

constexpr double count_share = 0.02;     ///< Of ε.
constexpr double threshold_share = 0.1;  ///< Of δ.
/// The preparation's shares of μ², for few units and for many.
constexpr double large_share = 0.25;
constexpr double small_share = 0.05;

/// `signal` is the noisy count in units of the whole budget's σ. A synthesizer can learn nothing
/// that its bins have lost, so they take more.
double preparation_share(double signal, bool synthesizes) {
  if (synthesizes) return signal > 40'000 ? 0.15 : signal > 3000 ? 0.35 : 0.5;
  return signal > 5000 ? small_share : large_share;
}

bool needs_preparation(const Contributions& units, const PreparationSettings& settings) {
  const auto* table = dynamic_cast<const TableContributions*>(&units);
  return table != nullptr ? needs_queries(*table, settings)
                          : needs_queries(dynamic_cast<const ArrayContributions&>(units), settings);
}

/// `delta` is the δ that the mechanisms are calibrated to, and `count` is the noisy count of units.
Overhead overhead_for(const DataSummary& exact, const PreparationSettings& settings, double delta,
                      double count) {
  Overhead overhead{.count_epsilon = count_share * settings.epsilon,
                    .has_noisy_scores = exact.protection == Protection::all && exact.holds_out};
  if (!exact.contributions ||
      (!exact.synthesizes() && !needs_preparation(*exact.contributions, settings)))
    return overhead;
  overhead.reserved_delta = threshold_share * delta;
  overhead.threshold_delta = std::min(overhead.reserved_delta, settings.most_threshold_delta);
  const double whole = gaussian_sigma(std::min(settings.epsilon - overhead.count_epsilon, 1e3),
                                      delta - overhead.reserved_delta, settings.accountant);
  overhead.preparation_sigma =
      whole / std::sqrt(preparation_share(count / whole, exact.synthesizes()));
  return overhead;
}

/// Copies the fields that follow from the files' layout and the settings, and those that never
/// leave the workspace.
DataSummary layout_of(const DataSummary& exact) {
  return {.name = exact.name,
          .credit = exact.credit,
          .protection = exact.protection,
          .holds_out = exact.holds_out,
          .unit = exact.unit,
          .identity = exact.identity,
          .tests_on_training_records = exact.tests_on_training_records,
          .person = exact.person,
          .has_confirmed_names = exact.has_confirmed_names,
          .expects_text = exact.expects_text};
}

void number_unconfirmed_names(DataSummary& data) {
  if (data.has_confirmed_names || data.protection == Protection::none) return;
  if (data.synthesizes()) {
    data.remarks.push_back(
        {"The first row is only guessed to be a header, and could be somebody's record, so the "
         "synthetic table has none. To keep the names, set data.header to its line.",
         false, "data.label"});
    return;
  }
  for (std::size_t i = 0; Json& column : data.encoding.at("columns"))
    column["name"] = name_by_place(i++);
  data.encoding["has_header"] = false;
  data.remarks.push_back(
      {"The first row is only guessed to be a header, and could be somebody's record, so an export "
       "numbers the columns. To export their names, name the label in data.label.",
       false, "data.label"});
}

/// The ramps leave with the encoding only if the model uses them.
void add_ramps(const PreparationSettings& settings, DataSummary& data) {
  if (settings.fits_ramps && data.input.ramps)
    data.encoding["ramps"] = ramps_to_json(*data.input.ramps);
}

std::string some_of(std::vector<std::string> names) {
  std::ranges::transform(names, names.begin(), in_quotes);
  return shortened_list(std::move(names), 8);
}

void remark_on_classes(const DataSummary& exact, std::int64_t model_outputs,
                       DataSummary& prepared) {
  if (exact.label != prepared.label || exact.is_regression() != prepared.is_regression()) {
    prepared.remarks.push_back(
        {fmt::format("Under noise the task is taken to be {} of {}; data.label and data.task "
                     "change that.",
                     prepared.is_regression() ? "regression" : "classification",
                     in_quotes(prepared.columns.at(*prepared.label).name)),
         true, "data.label"});
    return;
  }
  std::set<std::string> named;
  for (const std::string& name : prepared.classes) named.insert(parse_name(name).canonical());
  std::vector<std::string> missed = exact.classes;
  std::erase_if(missed,
                [&](const auto& name) { return named.contains(parse_name(name).canonical()); });
  if (missed.empty()) return;
  if (!exact.imported.is_null() && model_outputs > 1 &&
      prepared.classes == numbered_classes(model_outputs)) {
    const std::string cause =
        fmt::format("model has {} outputs, so the labels must be 0 to {}, but the data has {} too",
                    model_outputs, model_outputs - 1, some_of(missed));
    std::int64_t lost = 0;
    std::int64_t all = 0;
    for (std::size_t i = 0; i < exact.class_counts.size(); ++i) {
      all += exact.class_counts[i];
      lost += std::ranges::count(missed, exact.classes[i]) * exact.class_counts[i];
    }
    if (lost > 1 && 50 * lost > all) refuse_key("model.file", "the {}", cause);
    prepared.remarks.push_back({fmt::format("The {}. Those rows are left out.", cause), true});
    return;
  }
  if (exact.classes.size() - missed.size() < 2) {
    refuse_key("data.schema",
               "the model would know only one of the classes, and not {}. List the classes as the "
               "label's categories in data.schema, or raise ε",
               some_of(missed));
  }
  prepared.remarks.push_back(
      {fmt::format("Left out with their rows, as too rare to be named under noise: the classes {}. "
                   "If the classes are public knowledge, declare them as the label's categories.",
                   some_of(missed)),
       true, "data.schema"});
}

void remark_on_columns(const DataSummary& exact, DataSummary& prepared) {
  const auto is_input = [](const ColumnSummary& column) {
    return column.kind != "ignore" && column.kind != "identifier";
  };
  std::vector<std::string> changed;
  std::vector<std::string> mistaken;
  for (std::size_t i = 0; i < exact.columns.size(); ++i) {
    if (i == prepared.label || !is_input(exact.columns[i])) continue;
    if (!is_input(prepared.columns[i])) {
      changed.push_back(exact.columns[i].name);
    } else if (exact.has_schema() && prepared.columns[i].kind != exact.columns[i].kind) {
      mistaken.push_back(exact.columns[i].name);
    }
  }
  if (!mistaken.empty()) {
    prepared.remarks.push_back(
        {fmt::format("Taken under noise for another kind than the file suggests: the columns {}. "
                     "Declare their kinds in data.schema.",
                     some_of(mistaken)),
         true});
  }
  if (changed.empty()) return;
  prepared.remarks.push_back(
      {fmt::format("Left out, since the noise hides what they hold: the columns {}. Declare their "
                   "kinds and their bounds or categories to keep them; but if one names the "
                   "person, set data.person to it.",
                   some_of(changed)),
       true});
}

void remark_on_synthesis(const DataSummary& exact, DataSummary& prepared) {
  std::array<std::vector<std::string>, 2> left_out;
  for (std::size_t i = 0; i < exact.columns.size(); ++i) {
    const std::string& kind = exact.columns[i].kind;
    if (prepared.columns[i].values.empty() && kind != "ignore")
      left_out.at(kind == "identifier" || kind == "text" ? 0 : 1).push_back(exact.columns[i].name);
  }
  if (!left_out[0].empty())
    prepared.remarks.push_back(
        {fmt::format("Left out as identifiers or free text: the columns {}.", some_of(left_out[0])),
         true});
  if (!left_out[1].empty()) {
    prepared.remarks.push_back(
        {fmt::format("Left out, since the noise hides what they hold: the columns {}. To keep "
                     "them, declare their categories or their min and max, or raise ε.",
                     some_of(left_out[1])),
         true});
  }
  if (exact.unit == "person") prepared.remarks.push_back({what_is_kept_of_persons, true});
}

}  // namespace

void query_contributions(const Contributions& units, Queries& queries,
                         const PreparationSettings& settings, DataSummary& prepared) {
  if (const auto* cells = dynamic_cast<const CellContributions*>(&units))
    return prepare_bins(*cells, queries, prepared);
  if (const auto* table = dynamic_cast<const TableContributions*>(&units))
    return prepare_table(*table, queries, settings, prepared);
  prepare_arrays(dynamic_cast<const ArrayContributions&>(units), queries, settings, prepared);
}

double default_delta(std::int64_t records) {
  return 1 /
         std::pow(10.0, std::max(std::floor(std::log10(static_cast<double>(records))) + 1, 5.0));
}

Overhead greatest_overhead(const DataSummary& exact, const PreparationSettings& settings) {
  if (exact.protection == Protection::none) return {};
  return overhead_for(exact, settings,
                      settings.delta_share * settings.delta.value_or(default_delta(1)), 0);
}

DataSummary prepare_exactly(const DataSummary& exact, const PreparationSettings& settings) {
  DataSummary data = exact;
  data.contributions.reset();
  data.remarks.clear();
  number_unconfirmed_names(data);
  add_ramps(settings, data);
  data.released = Released<Prepared>::unprotected(data.prepared());
  return data;
}

DataSummary prepare(const DataSummary& exact, const PreparationSettings& settings, const Key& key) {
  if (exact.protection == Protection::none) return prepare_exactly(exact, settings);
  if (!exact.person_question.empty()) {
    throw InputError(exact.person_question.substr(0, exact.person_question.size() - 1),
                     "data.person");
  }

  // Without contributions the held-out records are public, and everything was fitted to them.
  DataSummary data = exact.contributions ? layout_of(exact) : exact;
  data.remarks.clear();
  const double epsilon = count_share * settings.epsilon;
  const auto spread = static_cast<std::int64_t>(1 / epsilon) + 1;
  data.train_records = std::max(noisy_count(exact.train_records, epsilon, key, 0), spread);
  if (exact.contributions && exact.holds_out)
    data.test_records = std::max<std::int64_t>(noisy_count(exact.test_records, epsilon, key, 1), 0);
  const std::int64_t count = data.train_records + (exact.contributions ? data.test_records : 0);

  // The default δ depends on the noisy count. The mechanisms use the δ of a far higher count, so
  // that the stated δ holds whichever count was drawn.
  const double stated = settings.delta_share * settings.delta.value_or(default_delta(count));
  const double kept =
      settings.delta_share * settings.delta.value_or(default_delta(count + 80 * spread));
  data.default_delta = default_delta(count);
  data.overhead = overhead_for(exact, settings, kept, static_cast<double>(count));
  data.overhead.reserved_delta += stated - kept;

  Queries queries(key, Purpose::preparation, data.overhead.preparation_sigma,
                  data.overhead.threshold_delta);
  if (exact.contributions) {
    try {
      query_contributions(*exact.contributions, queries, settings, data);
    } catch (const InputError& error) {
      const std::string unit =
          data.person.empty() ? ""
                              : fmt::format(". The {} people are counted by {}; see data.person",
                                            format_count(exact.train_records + exact.test_records),
                                            in_quotes(data.person));
      throw InputError(error.what() + unit, error.key());
    }
    data.encoding["input_shape"] = data.input.shape;
    data.input.is_pretrained = exact.input.is_pretrained;
    data.pretrained = exact.pretrained;
    data.imported = exact.imported;
    if (exact.synthesizes()) {
      remark_on_synthesis(exact, data);
    } else {
      remark_on_classes(exact, settings.model_outputs, data);
      remark_on_columns(exact, data);
    }
  }
  if (static_cast<double>(exact.train_records) * settings.epsilon < 160) {
    data.remarks.push_back(
        {fmt::format("With {} to train on, a model at this ε is seldom better than a guess.",
                     format_count(exact.train_records)),
         true});
  }
  number_unconfirmed_names(data);
  add_ramps(settings, data);
  data.released = queries.release(data.prepared());
  return data;
}

std::string describe_budget_split(const Overhead& overhead, double epsilon, double delta) {
  if (overhead.count_epsilon == 0 || !(epsilon > overhead.count_epsilon) || std::isinf(epsilon))
    return {};
  const double count = overhead.count_epsilon / epsilon;
  const double mu = gaussian_mu(epsilon - overhead.count_epsilon, delta - overhead.reserved_delta);
  const double preparation =
      overhead.preparation_sigma > 0
          ? (1 - count) * std::min(std::pow(mu * overhead.preparation_sigma, -2), 1.0)
          : 0;
  return fmt::format(
      "Of the budget, counting the records takes {:.0f}%, {}and training{} {:.0f}%.", 100 * count,
      preparation > 0 ? fmt::format("preparing the data {:.0f}%, ", 100 * preparation) : "",
      overhead.has_noisy_scores ? " and scoring" : "", 100 * (1 - count - preparation));
}

}  // namespace noisefloor
