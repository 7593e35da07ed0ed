#pragma once

#include "engine/audit/roc.h"
#include "ui/charts/chart_view.h"

// The two kinds of chart that the attacks share.
namespace noisefloor::ui {

/// A ROC chart whose series are `attacks`, then the upper bound, then random guessing.
ChartView* makeRocChart(const char* name, std::deque<Series> attacks);
void showRocs(ChartView& view, const std::vector<audit::Roc>& attacks, const audit::Roc& bound);

/// A chart of two filled distributions: members, and then non-members.
ChartView* makeSpreadChart(const char* name, const QString& title, Axis x, const QString& y,
                           const QString& members, const QString& others);
/// Values past `least` and `most` count in the end bins.
void showHistograms(ChartView& view, const audit::Scores& scores, double least, double most);

void clearChart(ChartView& view);

}  // namespace noisefloor::ui
