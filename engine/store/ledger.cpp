#include "engine/store/ledger.h"

#include <set>

#include "engine/accounting/rdp.h"
#include "engine/accounting/renyi_filter.h"
#include "engine/base/text.h"
#include "engine/data/records/identity.h"
#include "engine/privacy/statistics/preparation.h"
#include "engine/spec/settings.h"
#include "engine/store/fields.h"

namespace noisefloor {
namespace {

std::optional<double> optional_number(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

Ledger::Charge charge_of(const StoredRun& run) {
  Ledger::Charge charge{.run = run.entry.id, .created = run.entry.created, .mode = "explore"};
  const RunPlan& plan = run.plan;
  if (!plan.certificate) return charge;
  const Certificate& certificate = *plan.certificate;
  charge.mode = !plan.is_release()           ? "export"
                : certificate.orders.empty() ? "release"
                                             : "steerable";
  charge.history = plan.overhead.before(certificate.history);
  charge.epsilon = certificate.epsilon;
  charge.person = run.data.person;
  charge.covers_all = run.data.protection == Protection::all;
  charge.least_order = certificate.orders.size() > 1 ? certificate.orders.back() : 0;
  charge.delta = plan.delta();
  charge.count_epsilon = plan.overhead.count_epsilon;
  charge.threshold_delta = plan.overhead.threshold_delta;
  if (certificate.scores_sigma > 0 && std::isfinite(certificate.scores_sigma))
    charge.scores_history = plan.overhead.before({{certificate.scores_sigma, 1, 1}});
  return charge;
}

constexpr std::string_view comparison_suffix = " compared";

Json views_of(const DataSummary& data) {
  const DataIdentity& identity = data.identity;
  Json views{{"views", identity.views}, {"columns", identity.columns}};
  if (data.protection != Protection::none) views["private_form"] = identity.form;
  return views;
}

}  // namespace

const Setting& ledger_cap_setting() {
  static const Setting cap{
      .key = "cap",
      .help = "The most that all the certified runs on this data may spend together.",
      .least = 0.01,
      .most = 1000};
  return cap;
}

std::vector<Ledger> Ledgers::all() const {
  std::vector<Ledger> ledgers;
  for (const auto& row : database_.query("SELECT id FROM ledgers ORDER BY id"))
    ledgers.push_back(get(row[0]));
  return ledgers;
}

Ledger Ledgers::get(std::int64_t id) const {
  const auto rows =
      database_.query("SELECT cap, delta, renyi_order FROM ledgers WHERE id = ?", {id});
  if (rows.empty()) refuse("there is no ledger {}", id);
  Ledger ledger{.id = id,
                .cap = optional_number(rows[0][0]),
                .delta = rows[0][1],
                .order = optional_number(rows[0][2])};
  for (const auto& row : database_.query(
           "SELECT name FROM data_sets WHERE ledger = ? GROUP BY name ORDER BY min(rowid)", {id}))
    ledger.names.push_back(row[0]);
  for (const auto& row : database_.query(
           "SELECT run, created, mode, history, epsilon, run NOT IN (SELECT id FROM runs), "
           "renyi_order, cost FROM charges JOIN data_sets USING (fingerprint) "
           "WHERE ledger = ? ORDER BY charges.rowid",
           {id})) {
    ledger.charges.push_back(
        {row[0], row[1], row[2],
         row[3].is_null() ? History() : parse_history(row[3].get<std::string>()),
         optional_number(row[4]).value_or(NAN), row[5] != 0, optional_number(row[6]).value_or(0)});
    Ledger::Charge& charge = ledger.charges.back();
    charge.is_deleted = charge.is_deleted && !charge.run.ends_with(comparison_suffix);
    if (row[7].is_null()) continue;
    const Json cost = unpacked(row[7]);
    charge.delta = cost.at("delta");
    charge.count_epsilon = cost.at("count_epsilon");
    charge.threshold_delta = cost.at("threshold_delta");
    charge.person = cost.at("person");
    charge.covers_all = cost.at("covers_all");
    fields_json::read(cost.at("scores_history"), charge.scores_history);
  }
  return ledger;
}

Ledger Ledgers::of_run(const std::string& run) const {
  return get(database_.value(
      "SELECT ledger FROM charges JOIN data_sets USING (fingerprint) WHERE run = ?", {run}));
}

std::int64_t Ledgers::find_or_open(const DataSummary& data) const {
  const DataIdentity& identity = data.identity;
  // The same records may come with another test file.
  Json id = database_.value("SELECT ledger FROM data_sets WHERE fingerprint = ? AND views = ?",
                            {identity.fingerprint, views_of(data)});
  if (!id.is_null()) return id;
  std::set<std::int64_t> related;
  for (const auto& row :
       database_.query("SELECT ledger, fingerprint, sketch, views FROM data_sets")) {
    DataIdentity known{.sketch = unpacked(row[2])};
    if (const Json views = unpacked(row[3]); !views.is_null()) {
      views.at("views").get_to(known.views);
      views.at("columns").get_to(known.columns);
    }
    if (row[1] == identity.fingerprint || are_same_people(identity, known))
      related.insert(row[0].get<std::int64_t>());
  }
  for (const std::int64_t other : related) {
    id = *related.begin();
    merge(other, id);
  }
  if (id.is_null())
    id = database_.value(
        "INSERT INTO ledgers (delta) VALUES (?) RETURNING id",
        {default_delta(data.protection == Protection::none ? data.train_records : 1)});
  database_.query(
      "INSERT INTO data_sets VALUES (?, ?, ?, ?, ?) ON CONFLICT (fingerprint) DO UPDATE SET "
      "views = ?5 WHERE length(?5) > length(coalesce(views, ''))",
      {identity.fingerprint, id, data.name, identity.sketch, views_of(data)});
  return id;
}

std::int64_t Ledgers::of(const DataSummary& data) const {
  std::int64_t id = 0;
  database_.transaction([&] { id = find_or_open(data); });
  return id;
}

void Ledgers::set_cap(std::int64_t id, double epsilon, std::optional<double> delta) const {
  checked(ledger_cap_setting(), epsilon);
  if (delta) checked(experiment_setting("privacy.delta"), *delta);
  database_.transaction([&] {
    Ledger ledger = get(id);
    ledger.delta = delta.value_or(ledger.delta);
    if (ledger.charged_runs() == 0) ledger.order = best_renyi_order(epsilon, ledger.delta);
    ledger.cap = epsilon;
    if (ledger.spent() > epsilon)
      refuse("the cap cannot be {}, since ε = {} is spent already", format_number(epsilon),
             format_epsilon(ledger.spent()));
    if (delta && ledger.spent_delta() > *delta)
      refuse("δ cannot be {}, since the runs so far need {}", format_number(*delta),
             format_number(ledger.spent_delta()));
    database_.query("UPDATE ledgers SET cap = ?, delta = ?, renyi_order = ? WHERE id = ?",
                    {epsilon, ledger.delta, *ledger.order, id});
  });
}

void Ledgers::join(std::int64_t from, std::int64_t into) const {
  database_.transaction([&] { merge(from, into); });
}

void Ledgers::merge(std::int64_t from, std::int64_t into) const {
  if (from == into) return;
  const Ledger source = get(from);
  const Ledger target = get(into);
  const auto least = [](const std::optional<double>& a, const std::optional<double>& b) {
    return a || b ? Json(std::min(a.value_or(INFINITY), b.value_or(INFINITY))) : Json();
  };
  const double delta = source.cap.has_value() == target.cap.has_value()
                           ? std::min(source.delta, target.delta)
                           : (source.cap ? source : target).delta;
  database_.query("UPDATE ledgers SET cap = ?, delta = ?, renyi_order = ? WHERE id = ?",
                  {least(source.cap, target.cap), delta, least(source.order, target.order), into});
  database_.query("UPDATE data_sets SET ledger = ? WHERE ledger = ?", {into, from});
  database_.query("DELETE FROM ledgers WHERE id = ?", {from});
}

Ledger Ledgers::admit(StoredRun& run) const {
  Ledger ledger = get(find_or_open(run.data));
  std::erase_if(ledger.charges, [&](const Ledger::Charge& one) { return one.run == run.entry.id; });
  if (!run.plan.certificate) return ledger;
  inherit(ledger, run);
  // A heavily edited file is no longer recognised by its records, so compare the name as well.
  const Json same_name = database_.value(
      "SELECT id FROM ledgers JOIN data_sets ON ledger = id WHERE cap IS NOT NULL AND name = ?",
      {run.data.name});
  if (!ledger.cap && !same_name.is_null()) {
    refuse(
        "{} is new to the workspace, but ledger {} has a cap for data of that name. If it is "
        "about the same people, join that ledger; if not, give this data a cap of its own",
        in_quotes(run.data.name), same_name.dump());
  }
  if (!ledger.order) {
    // Without a cap, pick an order that suits a few such runs. It may not depend on the records.
    const double usual = run.data.protection == Protection::none
                             ? run.plan.certificate->epsilon
                             : run.plan.given.privacy.target_epsilon.value_or(default_epsilon);
    // A stand-in is followed by a run that costs several times as much.
    const double runs = run.data.synthesizes() && run.plan.given.privacy.delta_share < 1 ? 5 : 2;
    ledger.order = best_renyi_order(std::clamp(runs * usual, 0.01, 1000.0), ledger.delta);
    database_.query("UPDATE ledgers SET renyi_order = ? WHERE id = ?", {*ledger.order, ledger.id});
  }
  if (auto& orders = run.plan.certificate->orders; !orders.empty()) orders.push_back(*ledger.order);

  Ledger after = ledger;
  after.charges.push_back(charge_of(run));
  if (const double total = after.spent(); ledger.cap && !(total <= *ledger.cap)) {
    refuse_key("privacy.target_epsilon",
               "this run would take the ledger of {} from ε = {} to {}, past its cap of {}; "
               "lower the run's budget, if the cap has room left",
               in_quotes(run.data.name), format_epsilon(ledger.spent()), format_epsilon(total),
               format_number(*ledger.cap));
  }
  return ledger;
}

void Ledgers::write(const Ledger::Charge& charge, const std::string& fingerprint) const {
  Database::Row values{charge.run, fingerprint, charge.created, charge.mode,
                       nullptr,    nullptr,     nullptr,        nullptr};
  if (charge.is_charged()) {
    if (!charge.history.empty()) values[4] = format_history(charge.history);
    values[5] = charge.epsilon;
    values[6] = charge.least_order;
    values[7] = {{"delta", charge.delta},
                 {"count_epsilon", charge.count_epsilon},
                 {"threshold_delta", charge.threshold_delta},
                 {"person", charge.person},
                 {"covers_all", charge.covers_all},
                 {"scores_history", format_history(charge.scores_history)}};
  }
  database_.query("INSERT OR REPLACE INTO charges VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values);
}

double Ledgers::charge_preparation(StoredRun expected, const Overhead& greatest) const {
  Ledger::Charge charge{.run = expected.entry.id,
                        .created = std::time(nullptr),
                        .mode = "preparation",
                        .history = greatest.before({}),
                        .delta = expected.plan.given.privacy.delta.value_or(default_delta(1)) *
                                 expected.plan.given.privacy.delta_share,
                        .count_epsilon = greatest.count_epsilon,
                        .person = expected.data.person,
                        .covers_all = expected.data.protection == Protection::all};
  charge.epsilon = greatest.epsilon({}, charge.delta, Accountant::prv);
  database_.transaction([&] {
    const Ledger ledger = admit(expected);
    // A tenth of δ for the first run and less for each later one, so that all come to a half.
    const auto earlier = static_cast<double>(ledger.charged_runs());
    charge.threshold_delta =
        std::min(greatest.threshold_delta, 2 * ledger.delta / ((earlier + 4) * (earlier + 5)));
    write(charge, expected.data.identity.fingerprint);
  });
  return charge.threshold_delta;
}

std::int64_t Ledgers::charge(StoredRun& run) const {
  const Ledger ledger = admit(run);
  // The ledger adopts the first run's δ, which depends only on the noisy count of the records.
  if (run.plan.certificate && !ledger.cap && ledger.charged_runs() == 0 &&
      run.plan.delta() < ledger.delta)
    database_.query("UPDATE ledgers SET delta = ? WHERE id = ?", {run.plan.delta(), ledger.id});
  write(charge_of(run), run.data.identity.fingerprint);
  return ledger.id;
}

void Ledgers::note_comparison(const std::string& run) const {
  // The first look keeps its place among the runs.
  database_.query(
      "INSERT OR IGNORE INTO charges (run, fingerprint, created, mode) "
      "SELECT run || ?, fingerprint, ?, 'explore' FROM charges WHERE run = ?",
      {std::string(comparison_suffix), std::int64_t{std::time(nullptr)}, run});
}

}  // namespace noisefloor
