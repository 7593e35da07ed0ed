#pragma once

#include "engine/runs/sweeps/sweep.h"

namespace noisefloor {

/// The score that suits a task. Where one class is far more common than the rest, most models tie
/// on accuracy, so two classes go by the AUC and more by the loss.
enum class Metric { accuracy, auc, loss, rmse, perplexity };
Metric metric_for(const Evaluation& evaluation);

/// That score, or minus it, so that greater is better. A model that diverged ranks last.
double ranking_score(const Evaluation& evaluation);

/// The results of a sweep's runs so far.
struct SweepOutcome {
  struct Run {
    std::string id;
    double epsilon;
    double score;
  };

  /// Each figure is a mean over the repeats that have run to their end.
  struct Point {
    Json settings;
    std::vector<Run> runs;
    double epsilon = 0;  ///< The greatest of its runs'.
    double score = 0;
    double low = 0;
    double high = 0;
    std::vector<double> class_accuracy;
    std::vector<double> group_accuracy;
    bool is_on_front = false;  ///< Whether no other point is as private and scores better.
    double accuracy = 0;
  };

  /// What privacy costs at a point, in units of the score.
  struct Cost {
    double clipping;
    double noise;
  };

  std::vector<Point> points;  ///< Those with noise, by budget and then in the sweep's order.
  std::optional<Point> plain;
  std::optional<Point> clipping;
  /// The points that an adaptive search has dropped, with their scores at the step where it did.
  std::vector<Point> dropped;
  Metric metric = Metric::accuracy;
  std::vector<std::string> axes;  ///< The keys of the settings that were chosen to vary.
  std::string subject;            ///< The model, the data and δ, for a figure's caption.
  std::vector<std::string> classes;
  std::vector<std::string> groups;

  const char* score_name() const;
  bool is_percentage() const { return metric == Metric::accuracy; }
  bool is_better(double a, double b) const;
  /// The best point at each budget, by ε.
  std::vector<const Point*> curve() const;
  /// The best of all; null if there is none yet.
  const Point* best() const;
  /// Nothing without both baselines.
  std::optional<Cost> cost(const Point& point) const;
};

SweepOutcome sweep_outcome(const Workspace& workspace, const Sweep& sweep);

}  // namespace noisefloor
