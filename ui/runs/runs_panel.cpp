#include "ui/runs/runs_panel.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QMenu>
#include <QStyledItemDelegate>
#include <QToolButton>
#include <QTreeView>

#include "ui/base/text.h"
#include "ui/runs/run_dialogs.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {

namespace {

int rowHeight(const QFontMetrics& font) { return font.height() + gap - 2; }

/// Gives a tree's cells the room that a table's have.
class RoomyRows : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    return {QStyledItemDelegate::sizeHint(option, index).width() + gap / 2,
            rowHeight(option.fontMetrics)};
  }
};

}  // namespace

RunsPanel::RunsPanel(RunList& list)
    : list_(list),
      table_(new QTreeView),
      menu_(new QMenu(this)),
      count_(new Label({}, Ink::muted, smallText)) {
  sorted_.setSourceModel(&list_);
  sorted_.setSortRole(RunList::sortRole);
  sorted_.setSortCaseSensitivity(Qt::CaseInsensitive);
  sorted_.setFilterKeyColumn(-1);
  sorted_.setRecursiveFilteringEnabled(true);
  sorted_.setAutoAcceptChildRows(true);
  sorted_.setFilterCaseSensitivity(Qt::CaseInsensitive);
  table_->setObjectName("runs");
  table_->setModel(&sorted_);
  table_->setAccessibleName("Runs");
  table_->setAlternatingRowColors(true);
  table_->setUniformRowHeights(true);
  table_->setItemDelegate(new RoomyRows(table_));
  table_->setAllColumnsShowFocus(true);
  table_->setIndentation(2 * gap);
  table_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
  table_->header()->setResizeContentsPrecision(50);
  table_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  table_->header()->setSectionsMovable(false);
  table_->setSelectionMode(QAbstractItemView::ExtendedSelection);
  table_->setSelectionBehavior(QAbstractItemView::SelectRows);
  table_->setEditTriggers(QAbstractItemView::NoEditTriggers);
  table_->header()->setSortIndicator(-1, Qt::AscendingOrder);
  table_->header()->setSortIndicatorClearable(true);
  table_->setSortingEnabled(true);
  table_->setContextMenuPolicy(Qt::CustomContextMenu);
  table_->setMinimumHeight(3 * rowHeight(fontMetrics()));
  addRequestActions();
  addEditActions();

  auto* filter = new QLineEdit;
  filter->setObjectName("runs.filter");
  filter->setAccessibleName("Filter the runs");
  filter->setPlaceholderText("Filter");
  filter->setClearButtonEnabled(true);
  filter->setMaximumWidth(16 * gap);
  count_->setObjectName("runs.count");
  count_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  auto* row = new QHBoxLayout;
  row->setSpacing(gap / 2);
  row->addWidget(new Label("Runs", Ink::text, 1, true));
  row->addSpacing(gap / 2);
  row->addWidget(count_, 1);
  for (const int common : {0, 1, 3}) {
    auto* button = new QToolButton;
    button->setDefaultAction(menu_->actions().at(common));
    button->setAutoRaise(true);
    row->addWidget(button);
  }
  auto* more = new QToolButton;
  more->setText("More…");
  more->setAutoRaise(true);
  row->addWidget(more);
  row->addWidget(filter);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(2);
  column->addLayout(row);
  column->addWidget(table_);

  connect(filter, &QLineEdit::textChanged, this, [this](const QString& text) {
    sorted_.setFilterFixedString(text);
    text.isEmpty() ? table_->collapseAll() : table_->expandAll();
  });
  connect(more, &QToolButton::clicked, this,
          [this, more] { menu_->popup(more->mapToGlobal(more->rect().bottomLeft())); });
  connect(table_, &QWidget::customContextMenuRequested, this,
          [this](QPoint place) { menu_->popup(table_->viewport()->mapToGlobal(place)); });
  connect(table_, &QTreeView::activated, menu_->actions().front(), &QAction::trigger);
  connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          &RunsPanel::display);
  connect(&list_, &RunList::changed, this, &RunsPanel::display);
  connect(&list_, &RunList::failed, this, [this](const QString& reason) {
    count_->setText(reason);
    count_->setToolTip(toolTipText(reason));
    count_->setInk(Ink::error);
  });
  display();
}

QSize RunsPanel::sizeHint() const { return {600, 5 * rowHeight(fontMetrics())}; }

QAction* RunsPanel::add(const QString& text, std::function<bool(const Runs&)> isPossible,
                        const std::function<void(const Runs&)>& act) {
  QAction* action = menu_->addAction(text, this, [this, act] {
    reportFailure(this, "That could not be done.", [&] { act(selected()); });
    list_.refresh();
  });
  action->setObjectName("runs." + action->iconText().section(' ', 0, 0).toLower().remove(u'…'));
  action->setShortcutContext(Qt::WidgetShortcut);
  table_->addAction(action);
  actions_.emplace_back(action, std::move(isPossible));
  return action;
}

void RunsPanel::addRequestActions() {
  const auto addRequest = [this](const char* text, const char* tip, Request request,
                                 const std::function<bool(const RunEntry&)>& fits) {
    add(
        text, [=, this](const Runs& runs) { return isIdle_ && runs.size() == 1 && fits(runs[0]); },
        [=, this](const Runs& runs) { Q_EMIT requested(request, runs[0].id); })
        ->setToolTip(tip);
  };
  const auto always = [](const RunEntry&) { return true; };
  addRequest("&Open", "Show its charts and its settings", Request::open, always);
  addRequest("&Resume", "Go on from its checkpoint", Request::resume, &RunEntry::can_resume);
  addRequest("Replay as Re&lease",
             "Train it again, with its steering fixed beforehand, for a guarantee", Request::replay,
             [](const RunEntry& run) { return run.mode != "release" || run.has_narrow_guarantee; });
  add(
      "&Differences…", [](const Runs& runs) { return runs.size() > 1 && runs.size() <= 100; },
      [this](const Runs& runs) { showDifferences(this, list_.folder(), runs); })
      ->setToolTip("Select two or more runs to see the settings that differ");
  addRequest("&Clone", "Put its settings in the form", Request::clone, always);
}

void RunsPanel::addEditActions() {
  const auto isOne = [](const Runs& runs) { return runs.size() == 1; };
  const auto hasEnded = [](const Runs& runs) { return runs.size() == 1 && runs[0].has_ended(); };
  menu_->addSeparator();
  add("&Export model…", hasEnded, [this](const Runs& runs) { Q_EMIT wantsExport(runs[0].id); });
  for (const QString ending : {"html", "pdf"}) {
    add(QString("Report as %1…").arg(ending.toUpper()), hasEnded,
        [=, this](const Runs& runs) { askToSaveReport(this, list_.folder(), runs[0].id, ending); });
  }
  menu_->addSeparator();
  add("&Pin as baseline, or unpin", isOne,
      [this](const Runs& runs) { Workspace(list_.folder()).pin(runs[0].id, !runs[0].is_pinned); });
  add("Re&name", isOne, [this](const Runs& runs) {
    select(runs[0].id);
    table_->edit(table_->currentIndex());
  })->setShortcut(Qt::Key_F2);
  add(
      "De&lete…", [](const Runs& runs) { return !runs.empty(); },
      [this](const Runs& runs) {
        const QString question =
            QString("Delete %1 with the weights?\nWhat was spent stays in the ledger.")
                .arg(runs.size() == 1 ? "this run" : countText(std::ssize(runs)) + " runs");
        if (ask(this, QMessageBox::Question, question, QMessageBox::Yes | QMessageBox::Cancel) !=
            QMessageBox::Yes)
          return;
        const Workspace workspace(list_.folder());
        for (const RunEntry& run : runs) workspace.remove(run.id);
      })
      ->setShortcut(QKeySequence::Delete);
}

RunsPanel::Runs RunsPanel::selected() const {
  Runs runs;
  std::set<std::string> ids;
  for (const QModelIndex& index : table_->selectionModel()->selectedRows()) {
    for (const RunEntry& run : list_.runsAt(sorted_.mapToSource(index))) {
      if (ids.insert(run.id).second) runs.push_back(run);
    }
  }
  return runs;
}

void RunsPanel::select(const std::string& id) {
  const QModelIndex index = sorted_.mapFromSource(list_.indexOf(id));
  table_->expand(index.parent());
  table_->setCurrentIndex(index);
}

void RunsPanel::showNewest() {
  table_->selectionModel()->clear();
  table_->scrollToTop();
}

void RunsPanel::setIdle(bool isIdle) {
  isIdle_ = isIdle;
  display();
}

void RunsPanel::display() {
  const Runs runs = selected();
  for (const auto& [action, isPossible] : actions_) action->setEnabled(isPossible(runs));
  count_->setText(list_.entries().empty()
                      ? "Every run is kept here."
                      : countText(std::ssize(list_.entries())) + " kept · tick to overlay");
  table_->setRootIsDecorated(list_.hasSweeps());
  count_->setToolTip(toolTipText(qs(list_.folder().string())));
  count_->setInk(Ink::muted);
}

}  // namespace noisefloor::ui
