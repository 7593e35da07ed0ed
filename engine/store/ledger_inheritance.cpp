#include <iterator>
#include <sstream>

#include "engine/base/text.h"
#include "engine/data/records/identity.h"
#include "engine/store/fields.h"
#include "engine/store/ledger.h"

// What a run owes for the earlier runs that it builds on: those that made its starting weights, and
// the one that made its stand-in.
namespace noisefloor {
namespace {

/// Stands in place of a certified run's id, for weights that were trained on public data.
constexpr const char* public_run = "public";

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

/// Adds the cost of the run that made the stand-in on which the settings were tuned.
void add_stand_in(const Ledger& ledger, StoredRun& run) {
  const std::string& id = run.plan.experiment.data.tuned_on;
  if (id.empty()) return;
  const auto source = std::ranges::find(ledger.charges, id, &Ledger::Charge::run);
  if (source == ledger.charges.end() || !source->is_charged()) {
    refuse_key("data.tuned_on",
               "data.tuned_on is {}, but this workspace has no such certified run on this data, so "
               "the stand-in's cost is not known; use the workspace that made it",
               in_quotes(id));
  }
  if (source->person != run.data.person) {
    refuse_key("data.person",
               "the stand-in was made with another data.person, so its ε does not cover what this "
               "run would; set data.person as it was, or make a new stand-in");
  }
  run.plan.certificate->inherited_epsilon += source->epsilon;
  run.plan.certificate->inherited_delta += source->delta;
}

/// An earlier run that had a part in the starting weights.
struct Maker {
  std::string data_name;
  std::string run;  ///< Its id if it was certified; otherwise empty, or public_run.
  std::int64_t ledger = 0;
  std::string fingerprint;
  bool is_table = false;
  /// DataIdentity::form, if the data has been read as private. Format 1 did not store it.
  std::string form;

  /// Whether the ledger would have noticed that the two data sets are about the same people.
  bool is_comparable_with(const DataIdentity& other) const {
    return form.empty() ? is_table != other.columns.empty() : form == other.form;
  }
};

/// Follows the weights back through the weights that their own runs started from.
std::vector<Maker> makers_of(const Database& database, const std::string& hashes) {
  std::vector<Maker> makers;
  for (const auto& row : database.query(
           R"(WITH RECURSIVE line(hash) AS (SELECT value FROM json_each(?1) UNION
                SELECT parents.value FROM weights JOIN line USING (hash),
                  json_each('["' || replace(weights.parent, ' ', '","') || '"]') AS parents)
              SELECT min(name), certified_run, ledger, min(fingerprint), max(views)
              FROM line JOIN weights USING (hash)
              JOIN data_sets USING (fingerprint) GROUP BY ledger, certified_run)",
           {Json(words_of(hashes)).dump()})) {
    Maker maker{row[0], row[1], row[2], row[3]};
    if (const Json views = unpacked(row[4]); !views.is_null()) {
      maker.is_table = !views.at("columns").empty();
      maker.form = views.value("private_form", "");
    }
    makers.push_back(std::move(maker));
  }
  return makers;
}

const char* weights_key(const StoredRun& run) {
  return run.plan.experiment.model.file.empty() ? "model.weights" : "model.file";
}

void check_stand_in_is_added(const Ledger& ledger, const Maker& maker, const StoredRun& run) {
  for (const Ledger::Charge& charge : ledger.charges) {
    if (maker.fingerprint.ends_with(stand_in_mark + charge.run) &&
        charge.run != run.plan.experiment.data.tuned_on)
      refuse_key(weights_key(run),
                 "the starting weights were trained on a stand-in for this data, whose cost must "
                 "be added; set data.tuned_on to {}, or start from others",
                 in_quotes(charge.run));
  }
}

[[noreturn]] void refuse_uncertified(const Maker& maker, bool is_same_data, const StoredRun& run) {
  if (is_same_data) {
    refuse_key(weights_key(run),
               "the starting weights were trained on this data ({}) by a run that was not "
               "certified, so no ε would cover them; start from others",
               in_quotes(maker.data_name));
  }
  refuse_key(
      weights_key(run),
      "the starting weights were trained on {} by a run that was not certified. That was {} "
      "and this is {}, so they may be about the same people, and no ε would cover them. "
      R"(Start from others; or, if that data is public, train them with data.public = "all")",
      in_quotes(maker.data_name), maker.form, run.data.identity.form);
}

/// Refuses weights whose ε protects fewer records than this run's would, or smaller units.
void check_covers(const Ledger::Charge& source, const Maker& maker, const StoredRun& run) {
  // Tables and arrays have different names for the same persons.
  const bool has_same_units = maker.is_comparable_with(run.data.identity)
                                  ? source.person == run.data.person
                                  : source.person.empty() == run.data.person.empty();
  if (has_same_units && (source.covers_all || run.data.protection != Protection::all)) return;
  refuse_key(
      weights_key(run),
      "the starting weights were trained on this data ({}) with another data.person, or with "
      "more of it public, so their ε does not cover what this run would; start from others",
      in_quotes(maker.data_name));
}

}  // namespace

void Ledgers::inherit(const Ledger& ledger, StoredRun& run) const {
  if (run.data.protection == Protection::none) return;
  Certificate& certificate = *run.plan.certificate;
  for (const Maker& maker : makers_of(database_, run.starting_weights)) {
    check_stand_in_is_added(ledger, maker, run);
    const Ledger own = get(maker.ledger);
    const auto found = std::ranges::find(own.charges, maker.run, &Ledger::Charge::run);
    const Ledger::Charge* source = found == own.charges.end() ? nullptr : &*found;
    const bool was_private = source != nullptr ? source->count_epsilon > 0
                                               : maker.run != public_run && !maker.form.empty();
    const bool is_same_data = own.id == ledger.id;
    if (is_same_data || (was_private && !maker.is_comparable_with(run.data.identity))) {
      if (source == nullptr) refuse_uncertified(maker, is_same_data, run);
      check_covers(*source, maker, run);
      certificate.inherited_epsilon += source->epsilon;
      certificate.inherited_delta += source->delta;
    } else if (was_private) {
      run.plan.notices.push_back(fmt::format(
          "The starting weights were trained on {}, which seems to be other data, so they count as "
          "public. If it is about the same people, join its ledger to this one's, and train again.",
          in_quotes(maker.data_name)));
    }
  }
  if (certificate.inherited_epsilon > 0) {
    run.plan.notices.push_back(fmt::format(
        "The starting weights come from earlier runs, so their ε of {} is added to this run's.",
        format_epsilon(certificate.inherited_epsilon)));
  }
  add_stand_in(ledger, run);
  if (run.plan.stated_delta() * static_cast<double>(run.plan.records) > 1) {
    refuse_key("privacy.delta",
               "with that of the earlier runs, δ would be {}, which is above one over the "
               "number of records; lower privacy.delta",
               format_number(run.plan.stated_delta()));
  }
}

void Ledgers::note_weights(const std::string& hashes, const DataSummary& data,
                           const std::string& starting_weights,
                           const std::string& certified_run) const {
  // Of the starting weights' hashes, one for each run that made any is enough to find that run.
  const std::vector<std::string> start = words_of(starting_weights);
  std::vector<std::string> parents;
  for (const auto& row : database_.query(
           "SELECT min(hash) FROM weights WHERE hash IN (SELECT value FROM json_each(?)) GROUP BY "
           "fingerprint, certified_run, parent",
           {Json(start).dump()}))
    parents.push_back(row[0]);
  const std::string maker =
      certified_run.empty() && data.protection == Protection::none ? public_run : certified_run;
  for (const std::string& hash : words_of(hashes)) {
    // A run that is stopped before its first step gives back the weights that it started from.
    if (std::ranges::count(start, hash) > 0) continue;
    database_.query("INSERT OR IGNORE INTO weights VALUES (?, ?, ?, ?)",
                    {hash, data.identity.fingerprint,
                     start.size() == 1 ? start[0] : joined(parents, " "), maker});
  }
}

}  // namespace noisefloor
