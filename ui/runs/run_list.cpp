#include "ui/runs/run_list.h"

#include <QDateTime>

#include "ui/base/text.h"
#include "ui/base/theme.h"

namespace noisefloor::ui {
namespace {

struct Listing {
  std::optional<std::vector<RunEntry>> entries;
  std::optional<std::int64_t> revision;
  QString failure;
};

/// A cell's text, and what it sorts by if that is a number.
std::pair<QString, std::optional<double>> cell(const RunEntry& run, int field) {
  const auto figure = [](double value) {
    return std::pair(std::isinf(value) ? "–" : numberText(value, 3), value);
  };
  const auto whole = [](const QString& text, std::int64_t value) {
    return std::pair(text, static_cast<double>(value));
  };
  switch (field) {
    case RunList::name:
      return {qs(run.title()) + (run.is_pinned ? " (pinned)" : ""), {}};
    case RunList::status:
      return {run.status == "budget_reached" ? "at the budget" : qs(run.status), {}};
    case RunList::mode:
      if (run.has_narrow_guarantee && std::isfinite(run.epsilon)) return {"narrower ε", {}};
      return {run.mode == "clipping"                      ? "clip only"
              : run.is_certified && run.mode == "explore" ? "certified"
              : run.steered && run.mode == "explore"      ? "steered"
                                                          : qs(run.mode),
              {}};
    case RunList::epsilon:
      return {epsilonText(run.epsilon), run.epsilon};
    case RunList::quality:
      if (!std::isnan(run.perplexity))
        return {"perplexity " + numberText(run.perplexity, 3), -run.perplexity};
      if (!std::isnan(run.rare_outcome_auc))
        return {"AUC " + numberText(run.rare_outcome_auc, 3), run.rare_outcome_auc};
      return std::isnan(run.rmse) ? std::pair(percentText(run.accuracy), run.accuracy)
                                  : std::pair("RMSE " + numberText(run.rmse, 3), -run.rmse);
    case RunList::steps:
      return whole(countText(run.steps), run.steps);
    case RunList::noise:
      return figure(run.noise_multiplier);
    case RunList::bound:
      return figure(run.max_grad_norm);
    case RunList::rate:
      return figure(run.learning_rate);
    case RunList::batch:
      return whole(countText(run.batch_size), run.batch_size);
    case RunList::model:
      return {qs(run.model), {}};
    case RunList::source:
      return {qs(run.data), {}};
    default:
      return whole(QDateTime::fromSecsSinceEpoch(run.created).toString("d MMM hh:mm"), run.created);
  }
}

}  // namespace

RunList::RunList(fs::path folder)
    : folder_(std::move(folder)), watched_(std::make_shared<std::optional<Workspace>>()) {
  connect(&timer_, &QTimer::timeout, this, [this] {
    if (!job_.isBusy()) poll();
  });
  timer_.start(500);
  refresh();
}

void RunList::refresh() {
  revision_.reset();
  poll();
}

void RunList::poll() {
  // A killed run does not change the workspace's revision, so the list is read again at every poll
  // while any run is marked as running.
  const bool mayHaveDied = std::ranges::count(entries_, "running", &RunEntry::status) > 0;
  const auto work = [watched = watched_, folder = folder_,
                     known = mayHaveDied ? std::nullopt
                                         : revision_](const LatestJob::IsStale&) -> Listing {
    try {
      const Workspace& workspace = *watched ? **watched : watched->emplace(folder);
      const std::int64_t revision = workspace.revision();
      return {revision == known ? std::nullopt : std::optional(workspace.runs()), revision};
    } catch (const std::exception& error) {
      return {.failure = error.what()};
    }
  };
  job_.submit(work, [this](const Listing& listing, bool /*isCurrent*/) {
    revision_ = listing.revision;
    if (listing.entries) take(*listing.entries);
    if (!listing.revision) Q_EMIT failed(listing.failure);
  });
}

void RunList::take(std::vector<RunEntry> entries) {
  // Rows are removed and inserted without resetting the model, so that the selection is kept.
  std::set<std::string_view> ids;
  for (const RunEntry& run : entries) ids.insert(run.id);
  for (int row = rowCount(); row-- > 0;) {
    if (ids.contains(entries_[row].id)) continue;
    beginRemoveRows({}, row, row);
    entries_.erase(entries_.begin() + row);
    endRemoveRows();
  }
  const int added = static_cast<int>(entries.size()) - rowCount();
  if (added > 0) beginInsertRows({}, 0, added - 1);
  entries.swap(entries_);
  if (added > 0) endInsertRows();
  for (int row = added; row < rowCount(); ++row) {
    const auto changingFields = [](const RunEntry& run) {
      return std::tie(run.name, run.status, run.is_pinned, run.steps, run.seconds);
    };
    if (changingFields(entries[row - added]) != changingFields(entries_[row]))
      Q_EMIT dataChanged(index(row, 0), index(row, fieldCount - 1));
  }
  Q_EMIT changed();
}

void RunList::setTicked(const std::string& id, bool isTicked) {
  if (ticked_.erase(id); isTicked) ticked_.insert(id);
  if (rowCount() > 0) Q_EMIT dataChanged(index(0, name), index(rowCount() - 1, name));
}

std::vector<RunEntry> RunList::overlaid(const std::string& fingerprint) const {
  std::vector<RunEntry> runs;
  std::ranges::copy_if(entries_, std::back_inserter(runs), [&](const RunEntry& run) {
    return ticked_.contains(run.id) || (run.is_pinned && run.fingerprint == fingerprint);
  });
  return runs;
}

int RunList::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(entries_.size());
}
int RunList::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : fieldCount;
}

QVariant RunList::data(const QModelIndex& index, int role) const {
  const RunEntry& run = entries_[index.row()];
  const int field = index.column();
  switch (role) {
    case Qt::DisplayRole:
      return cell(run, field).first;
    case Qt::EditRole:
      return qs(run.name);
    case sortRole: {
      const auto [text, number] = cell(run, field);
      return number ? QVariant(std::isnan(*number) ? -INFINITY : *number) : QVariant(text);
    }
    case Qt::CheckStateRole:
      return field == name ? QVariant(ticked_.contains(run.id) ? Qt::Checked : Qt::Unchecked)
                           : QVariant();
    case Qt::ToolTipRole:
      if (field >= noise && field <= rate)
        return toolTipText(cell(run, field).first + " at the first step");
      return toolTipText(field == name ? qs(run.id) + ". Tick it to draw it on the charts."
                                       : cell(run, field).first);
    case Qt::TextAlignmentRole:
      return headerData(field, Qt::Horizontal, role);
    case Qt::ForegroundRole:
      return field == status && (run.status == "interrupted" || run.status == "failed")
                 ? color(Ink::warning)
             : field == mode && run.is_certified ? color(Ink::green)
                                                 : QVariant();
    default:
      return {};
  }
}

QVariant RunList::headerData(int section, Qt::Orientation orientation, int role) const {
  constexpr std::array titles{"Run", "Status", "Mode",  "ε",     "Held-out", "Steps", "σ",
                              "C",   "Rate",   "Batch", "Model", "Data",     "Began"};
  if (role == Qt::TextAlignmentRole)
    return (Qt::AlignVCenter |
            (section >= epsilon && section <= batch ? Qt::AlignHCenter : Qt::AlignLeft))
        .toInt();
  return role == Qt::DisplayRole && orientation == Qt::Horizontal ? titles.at(section) : QVariant();
}

Qt::ItemFlags RunList::flags(const QModelIndex& index) const {
  return QAbstractTableModel::flags(index) |
         (index.column() == name ? Qt::ItemIsEditable | Qt::ItemIsUserCheckable : Qt::NoItemFlags);
}

bool RunList::setData(const QModelIndex& index, const QVariant& value, int role) {
  const std::string& id = entries_[index.row()].id;
  if (role == Qt::CheckStateRole) {
    if (ticked_.erase(id); value.toInt() == Qt::Checked) ticked_.insert(id);
    Q_EMIT dataChanged(index, index);
    Q_EMIT changed();
    return true;
  }
  try {
    Workspace(folder_).rename(id, value.toString().toStdString());
  } catch (const std::exception& error) {
    Q_EMIT failed(error.what());
    return false;
  }
  refresh();
  return true;
}

}  // namespace noisefloor::ui
