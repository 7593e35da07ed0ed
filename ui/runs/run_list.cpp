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
  std::vector<Sweep> sweeps;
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
      if (revision == known) return {.revision = revision};
      return {workspace.runs(), revision, {}, list_sweeps(workspace)};
    } catch (const std::exception& error) {
      return {.failure = error.what()};
    }
  };
  job_.submit(work, [this](const Listing& listing, bool /*isCurrent*/) {
    revision_ = listing.revision;
    if (listing.entries) take(*listing.entries, listing.sweeps);
    if (!listing.revision) Q_EMIT failed(listing.failure);
  });
}

void RunList::take(std::vector<RunEntry> entries, const std::vector<Sweep>& sweeps) {
  entries_ = std::move(entries);
  Row fresh;
  std::map<std::string, Row*> groups;
  for (const RunEntry& run : entries_) {
    Row* holder = &fresh;
    if (const auto sweep = std::ranges::find(sweeps, run.sweep, &Sweep::id);
        sweep != sweeps.end()) {
      Row*& group = groups[run.sweep];
      if (group == nullptr) {
        group = fresh.children.emplace_back(std::make_unique<Row>(Row{run, true})).get();
        group->run.id = sweep->id;
        group->run.name = sweep->title.substr(0, sweep->title.find(':'));
        group->run.status = sweep->status;
      }
      if (group->run.model != run.model) group->run.model = "several";
      holder = group;
    }
    holder->children.push_back(std::make_unique<Row>(Row{run, false, {}, holder}));
  }
  update(root_, fresh);
  Q_EMIT changed();
}

void RunList::update(Row& row, Row& fresh) {
  const QModelIndex place = indexOf(row);
  std::map<std::string, Row*> known;
  for (const auto& child : fresh.children) known[child->run.id] = nullptr;
  for (auto i = static_cast<int>(row.children.size()); i-- > 0;) {
    if (const auto found = known.find(row.children[i]->run.id); found != known.end()) {
      found->second = row.children[i].get();
      continue;
    }
    beginRemoveRows(place, i, i);
    row.children.erase(row.children.begin() + i);
    endRemoveRows();
  }
  std::vector<std::unique_ptr<Row>> added;
  for (std::unique_ptr<Row>& child : fresh.children) {
    Row* old = known.at(child->run.id);
    if (old == nullptr) {
      child->parent = &row;
      added.push_back(std::move(child));
      continue;
    }
    const auto changingFields = [](const Row& one) {
      const RunEntry& run = one.run;
      return std::tuple(run.name, run.status, run.is_pinned, run.steps, run.seconds,
                        one.children.size());
    };
    const bool hasChanged = changingFields(*old) != changingFields(*child);
    old->run = child->run;
    if (old->isSweep) update(*old, *child);
    if (hasChanged)
      Q_EMIT dataChanged(indexOf(*old), indexOf(*old).siblingAtColumn(fieldCount - 1));
  }
  if (added.empty()) return;
  beginInsertRows(place, 0, static_cast<int>(added.size()) - 1);
  row.children.insert(row.children.begin(), std::move_iterator(added.begin()),
                      std::move_iterator(added.end()));
  endInsertRows();
}

const RunList::Row& RunList::rowAt(const QModelIndex& index) const {
  return index.isValid() ? *static_cast<const Row*>(index.constInternalPointer()) : root_;
}

QModelIndex RunList::indexOf(const Row& row) const {
  if (row.parent == nullptr) return {};
  const auto& siblings = row.parent->children;
  const auto found = std::ranges::find(siblings, &row, &std::unique_ptr<Row>::get);
  return createIndex(static_cast<int>(found - siblings.begin()), 0, &row);
}

QModelIndex RunList::indexOf(const std::string& id) const {
  for (const auto& row : root_.children) {
    if (row->run.id == id) return indexOf(*row);
    for (const auto& trial : row->children) {
      if (trial->run.id == id) return indexOf(*trial);
    }
  }
  return {};
}

std::vector<RunEntry> RunList::runsAt(const QModelIndex& index) const {
  const Row& row = rowAt(index);
  if (!row.isSweep) return {row.run};
  std::vector<RunEntry> runs;
  runs.reserve(row.children.size());
  for (const auto& trial : row.children) runs.push_back(trial->run);
  return runs;
}

bool RunList::hasSweeps() const {
  return std::ranges::any_of(root_.children, [](const auto& row) { return row->isSweep; });
}

void RunList::setTicked(const std::string& id, bool isTicked) {
  if (ticked_.erase(id); isTicked) ticked_.insert(id);
  if (const QModelIndex place = indexOf(id); place.isValid()) Q_EMIT dataChanged(place, place);
}

std::vector<RunEntry> RunList::overlaid(const std::string& fingerprint) const {
  std::vector<RunEntry> runs;
  std::ranges::copy_if(entries_, std::back_inserter(runs), [&](const RunEntry& run) {
    return ticked_.contains(run.id) || (run.is_pinned && run.fingerprint == fingerprint);
  });
  return runs;
}

QModelIndex RunList::index(int row, int column, const QModelIndex& parent) const {
  if (!hasIndex(row, column, parent)) return {};
  return createIndex(row, column, rowAt(parent).children[row].get());
}

QModelIndex RunList::parent(const QModelIndex& child) const {
  return child.isValid() ? indexOf(*rowAt(child).parent) : QModelIndex();
}

int RunList::rowCount(const QModelIndex& parent) const {
  return parent.column() > 0 ? 0 : static_cast<int>(rowAt(parent).children.size());
}
int RunList::columnCount(const QModelIndex& /*parent*/) const { return fieldCount; }

QVariant RunList::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const Row& row = rowAt(index);
  const RunEntry& run = row.run;
  const int field = index.column();
  if (row.isSweep) {
    if (field == name && (role == Qt::DisplayRole || role == sortRole))
      return qs(run.name + " · " + counted(std::ssize(row.children), "run"));
    const bool isShared = field == status || field >= model;
    if (!isShared) return role == sortRole && field != mode ? QVariant(-INFINITY) : QVariant();
  }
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
  return QAbstractItemModel::flags(index) | (index.column() == name && !rowAt(index).isSweep
                                                 ? Qt::ItemIsEditable | Qt::ItemIsUserCheckable
                                                 : Qt::NoItemFlags);
}

bool RunList::setData(const QModelIndex& index, const QVariant& value, int role) {
  if (!index.isValid() || rowAt(index).isSweep) return false;
  const std::string id = rowAt(index).run.id;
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
