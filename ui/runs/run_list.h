#pragma once

#include <set>

#include <QAbstractItemModel>
#include <QTimer>

#include "engine/runs/sweeps/sweep.h"
#include "ui/base/latest_job.h"

namespace noisefloor::ui {

/// The runs of a workspace, the newest first, with each sweep's runs under a row of its own. It
/// polls the workspace, so it also shows changes made by other programs.
class RunList : public QAbstractItemModel {
  Q_OBJECT

 public:
  enum Field : std::uint8_t {
    name,
    status,
    mode,
    epsilon,
    quality,
    steps,
    noise,
    bound,
    rate,
    batch,
    model,
    source,
    began,
    fieldCount
  };
  static constexpr int sortRole = Qt::UserRole;

  explicit RunList(fs::path folder);

  const fs::path& folder() const { return folder_; }
  const std::vector<RunEntry>& entries() const { return entries_; }
  /// The runs to draw over the charts: those that are ticked, and the pinned runs on the data with
  /// this fingerprint.
  std::vector<RunEntry> overlaid(const std::string& fingerprint) const;
  void setTicked(const std::string& id, bool isTicked);
  /// Reads the workspace again, off the window's thread.
  void refresh();

  /// The run of this row, or all those of a sweep's row.
  std::vector<RunEntry> runsAt(const QModelIndex& index) const;
  QModelIndex indexOf(const std::string& id) const;
  bool hasSweeps() const;

  QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
  QModelIndex parent(const QModelIndex& child) const override;
  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  Qt::ItemFlags flags(const QModelIndex& index) const override;
  bool setData(const QModelIndex& index, const QVariant& value, int role) override;

 Q_SIGNALS:
  /// The entries or the ticks have changed.
  void changed();
  void failed(const QString& reason);

 private:
  /// A run, or a sweep and its runs. A sweep's `run` is its newest, with the sweep's id and title.
  struct Row {
    RunEntry run;
    bool isSweep = false;
    std::vector<std::unique_ptr<Row>> children;
    Row* parent = nullptr;
  };

  void poll();
  void take(std::vector<RunEntry> entries, const std::vector<Sweep>& sweeps);
  /// Gives `row` the children of `fresh`, without resetting the model, so that the selection stays.
  void update(Row& row, Row& fresh);
  const Row& rowAt(const QModelIndex& index) const;
  QModelIndex indexOf(const Row& row) const;

  fs::path folder_;
  std::vector<RunEntry> entries_;
  Row root_;
  std::set<std::string> ticked_;
  std::shared_ptr<std::optional<Workspace>> watched_;  ///< Only job_ uses it.
  std::optional<std::int64_t> revision_;
  QTimer timer_;
  LatestJob job_;
};

}  // namespace noisefloor::ui
