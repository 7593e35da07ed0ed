#pragma once

#include "engine/export/publication.h"
#include "engine/store/workspace.h"

// Takes what may be exported from a stored run, which also holds exact figures (privacy rules 8 to
// 10).
namespace noisefloor {

/// Refuses a run that has failed, or has not ended.
void check_has_model(const StoredRun& run);

/// Leaves out the ledger's total, as the model.json in the run's own folder does.
Publication publish(const StoredRun& run);

/// Adds the ledger's total. Refuses a run that has no model. `as_it_is` certifies nothing.
Publication publish(const Workspace& workspace, const StoredRun& run, bool as_it_is = false);

/// Whether there is nothing to certify: the data is public, or the run has no noise.
inline bool exports_as_it_is(const StoredRun& run) {
  return run.data.protection == Protection::none || run.plan.noise_multiplier == 0;
}

/// Why exporting `run` trains its settings once more, in a sentence; nothing if it does not.
/// Refuses a run that must be resumed first.
std::string reason_to_train_again(const StoredRun& run);

/// The Release run that has been trained in order to export `run`, if one has.
std::optional<StoredRun> trained_again(const Workspace& workspace, const StoredRun& run);

/// The held-out scores without noise, at the run's threshold. They are for the owner alone.
Scores exact_scores(const StoredRun& run);

/// Saves the probability from which a record is called positive into the run's model. It costs no
/// privacy: a certified run shows only its noisy scores to choose by.
void set_threshold(const Workspace& workspace, const std::string& id, double threshold);

/// Call it once `run` has been exported into `out`. Merging a pretrained model's adapters makes
/// tensors that the run never held, and the ledger must know those too.
void note_merged_weights(const Workspace& workspace, const StoredRun& run, const fs::path& out);

/// The model.json of a run's own folder, which has no scores.
Json run_folder_card(const StoredRun& run);

/// What `train --json` prints: the owner's exact figures, or those of `exported` if it is given.
Json result_to_json(const StoredRun& run, const Publication* exported = nullptr);

}  // namespace noisefloor
