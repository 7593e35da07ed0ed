#pragma once

#include "engine/base/setting.h"
#include "engine/store/workspace.h"

// Each data set has a ledger. With one run, the total is that run's own ε. With several, it adds up
// their Rényi divergences at an order that is fixed before the first run. That is a valid bound
// however each run was chosen and whenever it stops (Feldman and Zrnic 2021).
namespace noisefloor {

struct Ledger {
  struct Charge {
    std::string run;
    std::int64_t created = 0;
    /// "release", "steerable" or "export" for a run that is bound for export; "preparation" for one
    /// that did not get past that; or "explore", which is listed and not charged.
    std::string mode;
    History history;       ///< Includes the preparation.
    double epsilon = NAN;  ///< Of this run alone.
    bool is_deleted = false;
    /// For a steerable run, the ledger's order when it ran. Its bound holds only up to that order.
    double least_order = 0;
    double delta = NAN;  ///< Of this run alone; NaN with RunEntry::has_narrow_guarantee.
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

  /// Says whom the total does not cover, in sentences that each start with a space.
  std::string caveats() const;

  /// The total, the cap and the number of Explore runs, in a sentence or two.
  std::string describe() const;
};

const Setting& ledger_cap_setting();

class Ledgers {
 public:
  explicit Ledgers(const Workspace& workspace) : database_(workspace.database()) {}

  std::vector<Ledger> all() const;
  Ledger get(std::int64_t id) const;

  /// The id of this data's ledger. New data joins the ledger of any data that seems to be about the
  /// same people, and merges those ledgers if there are several. Otherwise it opens a new one.
  std::int64_t of(const DataSummary& data) const;
  Ledger of_run(const std::string& run) const;

  void set_cap(std::int64_t id, double epsilon, std::optional<double> delta) const;
  /// Moves everything of ledger `from` into `into`. The lower cap, δ and order hold.
  void join(std::int64_t from, std::int64_t into) const;

  /// Call it before the first noisy query of a run that is bound for export. It refuses the run if
  /// `charge` would refuse `expected`, and charges the most that the preparation can cost. Returns
  /// the δ that the thresholded queries may use.
  double charge_preparation(StoredRun expected, const Overhead& greatest) const;

  /// Call it inside the transaction that stores a new run. It refuses a run bound for export that
  /// would pass the cap, or that starts from weights of an uncertified run on what may be this
  /// data. It adds the cost of certified starting weights to the certificate, and holds a steerable
  /// run to the ledger's order too. Returns the ledger's id.
  std::int64_t charge(StoredRun& run) const;

  /// Lists, as an Explore run would be, that the synthetic table of `run`, or a model that was
  /// trained on it, was measured against real rows.
  void note_comparison(const std::string& run) const;

  /// Remembers which data made these weights, and in which run if that was certified. Weights are
  /// known by one hash, or by several with spaces between them, of which any one is enough.
  void note_weights(const std::string& hashes, const DataSummary& data,
                    const std::string& starting_weights, const std::string& certified_run) const;

 private:
  /// Applies the checks of `charge`, and returns the ledger without this run's own charge.
  Ledger admit(StoredRun& run) const;
  void inherit(const Ledger& ledger, StoredRun& run) const;
  void write(const Ledger::Charge& charge, const std::string& fingerprint) const;
  void merge(std::int64_t from, std::int64_t into) const;
  std::int64_t find_or_open(const DataSummary& data) const;

  const Database& database_;
};

}  // namespace noisefloor
