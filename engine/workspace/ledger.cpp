#include "engine/workspace/ledger.h"

#include <set>

#include "engine/accounting/rdp.h"
#include "engine/accounting/renyi_filter.h"
#include "engine/base/text.h"
#include "engine/data/holdout.h"
#include "engine/training/settings.h"

namespace noisefloor {
namespace {

std::optional<double> optional_number(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

}  // namespace

const Setting& ledger_cap_setting() {
  static const Setting cap{
      .key = "cap",
      .help = "The most that all the Release runs on this data may spend together.",
      .least = 0.01,
      .most = 1000};
  return cap;
}

std::int64_t Ledger::release_runs() const {
  return std::ranges::count_if(charges,
                               [](const Charge& charge) { return charge.mode != "explore"; });
}

double Ledger::spent(const History& more) const {
  if (!order || (release_runs() == 0 && more.empty())) return 0;
  double divergence = renyi_divergence(more, *order);
  for (const Charge& charge : charges)
    divergence += renyi_divergence(charge.history, std::max(*order, charge.least_order));
  return std::max(renyi_to_epsilon(divergence, *order, delta), 0.0);
}

std::string Ledger::describe() const {
  std::string text =
      fmt::format("The total of {} is ε = {} at δ = {}", counted(release_runs(), "Release run"),
                  format_epsilon(spent()), format_number(delta));
  text += cap ? fmt::format(", of a cap of {}.", format_number(*cap))
              : ". With no cap set, it holds only if the runs were planned together.";
  if (release_runs() > 0) text += " It is a Rényi bound, which is looser than a run's own ε.";
  if (const std::int64_t looks = std::ssize(charges) - release_runs(); looks > 0)
    text += fmt::format(" It does not cover {} on this data.", counted(looks, "Explore run"));
  return text;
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
           "renyi_order FROM charges JOIN data_sets USING (fingerprint) "
           "WHERE ledger = ? ORDER BY charges.rowid",
           {id})) {
    ledger.charges.push_back(
        {row[0], row[1], row[2],
         row[3].is_null() ? History() : parse_history(row[3].get<std::string>()),
         optional_number(row[4]).value_or(NAN), row[5] != 0, optional_number(row[6]).value_or(0)});
  }
  return ledger;
}

std::int64_t Ledgers::find_or_open(const DataSummary& data) const {
  Json id = database_.value("SELECT ledger FROM data_sets WHERE fingerprint = ?",
                            {data.identity.fingerprint});
  if (!id.is_null()) return id;
  std::set<std::int64_t> related;
  for (const auto& row : database_.query("SELECT ledger, sketch FROM data_sets")) {
    if (overlap(data.identity, {.sketch = unpacked(row[1])}) >= 0.5)
      related.insert(row[0].get<std::int64_t>());
  }
  for (const std::int64_t other : related) {
    id = *related.begin();
    merge(other, id);
  }
  if (id.is_null())
    id = database_.value("INSERT INTO ledgers (delta) VALUES (?) RETURNING id",
                         {default_delta(data.train_records)});
  database_.query("INSERT INTO data_sets VALUES (?, ?, ?, ?)",
                  {data.identity.fingerprint, id, data.name, data.identity.sketch});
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
    if (ledger.release_runs() == 0) ledger.order = order_for(epsilon, ledger.delta);
    if (ledger.spent() > epsilon)
      refuse("the cap cannot be {}, since ε = {} is spent already", format_number(epsilon),
             format_epsilon(ledger.spent()));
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

std::int64_t Ledgers::charge(StoredRun& run, const std::string& starting_weights) const {
  const std::int64_t id = find_or_open(run.data);
  Database::Row values{
      run.entry.id, run.data.identity.fingerprint, run.entry.created, "explore", nullptr, nullptr,
      nullptr};
  if (auto& certificate = run.plan.certificate) {
    const Json source = database_.value(
        "WITH RECURSIVE line(hash) AS (VALUES (?1) UNION SELECT parent FROM weights JOIN line "
        "USING (hash)) "
        "SELECT name FROM line JOIN weights USING (hash) JOIN data_sets USING (fingerprint) WHERE "
        "ledger = ?2",
        {starting_weights, id});
    if (!source.is_null()) {
      refuse_key("model.weights",
                 "the starting weights were trained on this data ({}), so a Release run's ε would "
                 "not cover them; start from others",
                 in_quotes(source.get<std::string>()));
    }
    Ledger ledger = get(id);
    // A file whose columns were edited has none of its old records' hashes.
    const Json namesake = database_.value(
        "SELECT id FROM ledgers JOIN data_sets ON ledger = id WHERE cap IS NOT NULL AND name = ?",
        {run.data.name});
    if (!ledger.cap && !namesake.is_null()) {
      refuse(
          "{} is new to the workspace, but ledger {} has a cap for data of that name. If it is "
          "about the same people, join that ledger; "
          "if not, give this data a cap of its own",
          in_quotes(run.data.name), namesake.dump());
    }
    // Without a cap, the order is one that suits a few such runs.
    if (!ledger.order)
      ledger.order = order_for(std::clamp(2 * certificate->epsilon, 0.01, 1000.0), ledger.delta);
    if (const double total = ledger.spent(certificate->history);
        ledger.cap && !(total <= *ledger.cap)) {
      refuse_key("privacy.target_epsilon",
                 "this run would take the ledger of {} from ε = {} to {}, past its cap of {}; "
                 "lower the run's budget",
                 in_quotes(run.data.name), format_epsilon(ledger.spent()), format_epsilon(total),
                 format_number(*ledger.cap));
    }
    database_.query("UPDATE ledgers SET renyi_order = ? WHERE id = ?", {*ledger.order, id});
    const bool is_steerable = !certificate->orders.empty();
    if (is_steerable) certificate->orders.push_back(*ledger.order);
    values.resize(3);
    values.insert(values.end(),
                  {is_steerable ? "steerable" : "release", format_history(certificate->history),
                   certificate->epsilon, is_steerable ? *ledger.order : 0});
  }
  database_.query("INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?, ?)", values);
  return id;
}

void Ledgers::note_weights(const std::string& hash, const std::string& fingerprint,
                           const std::string& starting_weights) const {
  // A run that is stopped before its first step gives back the weights that it started from.
  if (hash != starting_weights)
    database_.query("INSERT OR IGNORE INTO weights VALUES (?, ?, ?)",
                    {hash, fingerprint, starting_weights});
}

}  // namespace noisefloor
