#pragma once

#include <set>

#include <QAbstractTableModel>
#include <QTimer>

#include "engine/store/workspace.h"
#include "ui/base/latest_job.h"

namespace noisefloor::ui {

/// The runs of a workspace, the newest first. It polls the workspace, so it also shows changes made
/// by other programs.
class RunList : public QAbstractTableModel {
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
  void poll();
  void take(std::vector<RunEntry> entries);

  fs::path folder_;
  std::vector<RunEntry> entries_;
  std::set<std::string> ticked_;
  std::shared_ptr<std::optional<Workspace>> watched_;  ///< Only job_ uses it.
  std::optional<std::int64_t> revision_;
  QTimer timer_;
  LatestJob job_;
};

}  // namespace noisefloor::ui
