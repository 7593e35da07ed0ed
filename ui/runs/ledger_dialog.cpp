#include "ui/runs/ledger_dialog.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QDateTime>
#include <QDialogButtonBox>
#include <QProgressBar>
#include <QPushButton>
#include <QTableWidget>

#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"
#include "ui/widgets/tables.h"

namespace noisefloor::ui {

LedgerDialog::LedgerDialog(const fs::path& workspace, const DataSummary* data, QWidget* parent)
    : QDialog(parent),
      workspace_(workspace),
      choice_(new QComboBox),
      gauge_(new QProgressBar),
      total_(new Note(Ink::text)),
      problem_(new Note(Ink::error)),
      charges_(new QTableWidget(0, 4)) {
  setWindowTitle("Ledger");
  setAttribute(Qt::WA_DeleteOnClose);
  resize(80 * gap, 60 * gap);
  choice_->setAccessibleName("Data set");
  choice_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  gauge_->setAccessibleName("Share of the cap spent");
  total_->setObjectName("ledger.total");
  total_->setFont(font());
  styleTable(charges_, "Runs on this data", {24, 17, 12});
  charges_->setHorizontalHeaderLabels({"Run", "Began", "Mode", "Its own ε"});
  charges_->verticalHeader()->hide();
  charges_->setEditTriggers(QAbstractItemView::NoEditTriggers);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  auto* column = new QVBoxLayout(this);
  column->setSpacing(gap);
  for (QWidget* widget : std::initializer_list<QWidget*>{choice_, total_, gauge_})
    column->addWidget(widget);
  column->addLayout(makeCapRow());
  column->addLayout(makeJoinRow());
  for (QWidget* widget : std::initializer_list<QWidget*>{problem_, charges_, buttons})
    column->addWidget(widget);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(choice_, &QComboBox::activated, this, &LedgerDialog::display);
  edit([&] {
    return data != nullptr && !data->identity.fingerprint.empty() ? Ledgers(workspace_).of(*data)
                                                                  : 0;
  });
}

QLayout* LedgerDialog::makeCapRow() {
  cap_ = new SettingField(ledger_cap_setting(), "Cap ε");
  delta_ = new SettingField(experiment_setting("privacy.delta"), "at δ");
  delta_->setObjectName("ledger.delta");
  for (SettingField* field : {cap_, delta_}) field->setLabelWidth(0);
  auto* set = new QPushButton("Set the cap");
  set->setObjectName("ledger.set");
  connect(cap_, &SettingField::edited, this, [this](const Json& value) { typedCap_ = value; });
  connect(delta_, &SettingField::edited, this, [this](const Json& value) { typedDelta_ = value; });
  connect(set, &QPushButton::clicked, this, [this] {
    for (SettingField* field : {cap_, delta_}) field->commit();
    if (ledgers_.empty() || typedCap_.is_null() || cap_->holdsBadText() || delta_->holdsBadText())
      return;
    edit([this] {
      const std::int64_t id = choice_->currentData().toLongLong();
      Ledgers(workspace_)
          .set_cap(id, typedCap_,
                   typedDelta_.is_null() ? std::nullopt : std::optional(typedDelta_.get<double>()));
      return id;
    });
  });
  auto* row = new QHBoxLayout;
  for (QWidget* widget : std::initializer_list<QWidget*>{cap_, delta_, set})
    row->addWidget(widget, 0, Qt::AlignTop);
  return row;
}

QLayout* LedgerDialog::makeJoinRow() {
  other_ = new QComboBox;
  other_->setAccessibleName("A ledger about the same people");
  other_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  other_->setPlaceholderText("another data set");
  auto* join = new QPushButton("Join its ledger…");
  join->setObjectName("ledger.join");
  join->setAutoDefault(false);
  connect(join, &QPushButton::clicked, this, [this] {
    if (other_->currentIndex() < 0 ||
        ask(this, QMessageBox::Question,
            "Add up the two ledgers from now on? This cannot be undone.",
            QMessageBox::Yes | QMessageBox::Cancel) != QMessageBox::Yes) {
      return;
    }
    edit([this] {
      Ledgers(workspace_)
          .join(choice_->currentData().toLongLong(), other_->currentData().toLongLong());
      return other_->currentData().toLongLong();
    });
  });
  auto* row = new QHBoxLayout;
  row->addWidget(new Label("It is about the same people as"));
  row->addWidget(other_, 1);
  row->addWidget(join);
  return row;
}

void LedgerDialog::edit(const std::function<std::int64_t()>& change) {
  std::int64_t next = 0;
  try {
    next = change();
    ledgers_ = Ledgers(workspace_).all();
  } catch (const std::exception& error) {
    return problem_->say(error.what());
  }
  choice_->clear();
  for (const Ledger& ledger : ledgers_)
    choice_->addItem(qs(fmt::format("Ledger {}: {}", ledger.id, joined(ledger.names))),
                     qint64{ledger.id});
  choice_->setCurrentIndex(std::max(choice_->findData(qint64{next}), 0));
  display();
}

void LedgerDialog::display() {
  problem_->say({});
  const Ledger ledger = ledgers_.empty() ? Ledger() : ledgers_.at(choice_->currentIndex());
  total_->say(qs(ledger.describe()));
  gauge_->setVisible(ledger.cap.has_value());
  gauge_->setValue(qRound(100 * std::min(ledger.spent() / ledger.cap.value_or(INFINITY), 1.0)));
  cap_->setValue(typedCap_ = ledger.cap ? Json(*ledger.cap) : Json());
  delta_->setValue(typedDelta_ = ledger.delta);
  other_->clear();
  for (int i = 0; i < choice_->count(); ++i) {
    if (i != choice_->currentIndex()) other_->addItem(choice_->itemText(i), choice_->itemData(i));
  }
  charges_->setRowCount(static_cast<int>(ledger.charges.size()));
  for (int row = charges_->rowCount(); const Ledger::Charge& charge : ledger.charges) {
    --row;
    const std::array<QString, 4> cells{
        qs(charge.run), QDateTime::fromSecsSinceEpoch(charge.created).toString("yyyy-MM-dd hh:mm"),
        qs(charge.mode),
        (!charge.is_charged() ? "not charged" : epsilonText(charge.epsilon)) +
            (charge.is_deleted ? ", deleted" : "")};
    for (int column = 0; column < 4; ++column)
      charges_->setItem(row, column, new QTableWidgetItem(cells.at(column)));
  }
}

}  // namespace noisefloor::ui
