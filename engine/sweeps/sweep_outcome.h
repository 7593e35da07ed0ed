#pragma once

#include "engine/sweeps/sweep.h"

namespace noisefloor {

/// Greater is better: the accuracy, or less the RMSE. A model that diverged is worst of all.
double merit(const Evaluation& evaluation);

/// What a sweep's runs come to so far.
struct SweepOutcome {
  struct Run {
    std::string id;
    double epsilon;
    double score;
  };

  /// A score is an accuracy or, for regression, an RMSE. Each figure is a mean over the repeats
  /// that have run to their end.
  struct Point {
    Json settings;
    std::vector<Run> runs;
    double epsilon = 0;  ///< The greatest of its runs'.
    double score = 0;
    double low = 0;
    double high = 0;
    std::vector<double> class_accuracy;
    std::vector<double> group_accuracy;
    bool is_on_front = false;  ///< Whether no point is both as private and better.
  };

  /// What privacy costs at a point, in units of the score.
  struct Cost {
    double clipping;
    double noise;
  };

  std::vector<Point> points;  ///< Those with noise, by ε.
  std::optional<Point> plain;
  std::optional<Point> clipping;
  /// For each trial that an adaptive search has left, its settings and its score at that step.
  std::vector<Point> dropped;
  bool is_regression = false;
  std::string subject;  ///< The model, the data and δ, for a figure's caption.
  std::vector<std::string> classes;
  std::vector<std::string> groups;

  bool is_better(double a, double b) const { return is_regression ? a < b : a > b; }
  /// The best point at each budget, by ε.
  std::vector<const Point*> curve() const;
  /// The best of all; null if there is none yet.
  const Point* best() const;
  /// Nothing without both baselines.
  std::optional<Cost> cost(const Point& point) const;
};

SweepOutcome sweep_outcome(const Workspace& workspace, const Sweep& sweep);

}  // namespace noisefloor
