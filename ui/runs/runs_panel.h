#pragma once

#include <QSortFilterProxyModel>
#include <QWidget>

#include "ui/runs/run_list.h"

class QMenu;
class QTreeView;

namespace noisefloor::ui {

class Label;

/// The runs table, with what can be done to a run.
class RunsPanel : public QWidget {
  Q_OBJECT

 public:
  /// Actions that the main window carries out, because they replace the current experiment.
  enum class Request : std::uint8_t { open, clone, resume, replay };

  explicit RunsPanel(RunList& list);

  void showNewest();
  /// Unfolds the run's sweep, if it has one.
  void select(const std::string& id);
  /// The Request actions are disabled while a run is going.
  void setIdle(bool isIdle);

  QSize sizeHint() const override;

 Q_SIGNALS:
  void wantsExport(const std::string& id);
  void requested(noisefloor::ui::RunsPanel::Request request, const std::string& id);

 private:
  using Runs = std::vector<RunEntry>;

  QAction* add(const QString& text, std::function<bool(const Runs&)> isPossible,
               const std::function<void(const Runs&)>& act);
  void addRequestActions();
  void addEditActions();
  Runs selected() const;
  void display();

  RunList& list_;
  QSortFilterProxyModel sorted_;
  QTreeView* table_;
  QMenu* menu_;
  Label* count_;
  std::vector<std::pair<QAction*, std::function<bool(const Runs&)>>> actions_;
  bool isIdle_ = true;
};

}  // namespace noisefloor::ui
