#pragma once

#include "engine/base/setting.h"
#include "engine/workspace/workspace.h"

// Each data set has a ledger. The total of one run is that run's own ε. That of several adds up
// their Rényi divergences at an order that is fixed before the first, which is a bound however each
// run was chosen and whenever one stops (Feldman and Zrnic 2021).
namespace noisefloor {

struct Ledger {
  struct Charge {
    std::string run;
    std::int64_t created = 0;
    /// "release", "steerable" or "export" for a run that is bound for export; "preparation" for one
    /// that did not get past that; or "explore", which is listed and not charged.
    std::string mode;
    History history;       ///< With the preparation.
    double epsilon = NAN;  ///< The run's own.
    bool is_deleted = false;
    /// A steerable run is bounded only at the order that its ledger had, and so at any below it.
    double least_order = 0;
    double delta = NAN;  ///< The run's own; NaN for one of the narrower guarantee.
    double count_epsilon = 0;
    double threshold_delta = 0;
    History scores_history;  ///< What a held-out unit pays in place of `history`.
    std::string person;      ///< The column that named its persons, if it had one.
    bool covers_all = true;  ///< Whether no record was declared public.

    bool is_charged() const { return mode != "explore"; }
    bool is_narrow() const { return is_charged() && std::isnan(delta); }
  };

  std::int64_t id = 0;
  std::vector<std::string> names;  ///< Of each version of the data.
  std::optional<double> cap;
  double delta = 1e-5;
  std::optional<double> order;
  std::vector<Charge> charges;

  std::int64_t charged_runs() const;

  /// An upper bound on ε for all the charged runs together, and its δ.
  double spent() const;
  double spent_delta() const;

  /// For whom the total does not hold, in sentences that each start with a space.
  std::string caveats() const;

  /// The total, the cap and the looks, in a sentence or two.
  std::string describe() const;
};

const Setting& ledger_cap_setting();

class Ledgers {
 public:
  explicit Ledgers(const Workspace& workspace) : database_(workspace.database()) {}

  std::vector<Ledger> all() const;
  Ledger get(std::int64_t id) const;

  /// The ledger of this data. Data that is new joins, and so unites, the ledgers of all that seem
  /// to be about the same people; or else it opens one.
  std::int64_t of(const DataSummary& data) const;
  Ledger of_run(const std::string& run) const;

  void set_cap(std::int64_t id, double epsilon, std::optional<double> delta) const;
  /// Moves everything of ledger `from` into `into`. The lower cap, δ and order hold.
  void join(std::int64_t from, std::int64_t into) const;

  /// Before the first noisy query of a run that is bound for export. It refuses as `charge` would
  /// refuse `expected`, and charges what the preparation can cost. Returns the δ that its
  /// thresholds may take.
  double charge_preparation(StoredRun expected, const Overhead& greatest) const;

  /// Inside the transaction that stores a new run, before its first step. For a run that is bound
  /// for export, it refuses one that would pass the cap or whose starting weights come from a run
  /// on this data that was not certified. It adds the cost of other such runs to the certificate,
  /// and makes a steerable run keep to the ledger's order too. Returns the ledger.
  std::int64_t charge(StoredRun& run) const;

  /// Remembers which data made these weights, and in which run if that was certified.
  void note_weights(const std::string& hash, const std::string& fingerprint,
                    const std::string& starting_weights, const std::string& certified_run) const;

 private:
  /// Refuses the run, or gives its ledger without its own charge.
  Ledger admit(StoredRun& run) const;
  void inherit(const Ledger& ledger, StoredRun& run) const;
  void write(const Ledger::Charge& charge, const std::string& fingerprint) const;
  void merge(std::int64_t from, std::int64_t into) const;
  std::int64_t find_or_open(const DataSummary& data) const;

  const Database& database_;
};

}  // namespace noisefloor
