#include "ui/data/import_dialog.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QInputDialog>
#include <QListWidget>
#include <QProgressBar>
#include <QPushButton>
#include <QScreen>
#include <QTableView>
#include <QToolButton>

#include "engine/base/encoding.h"
#include "engine/spec/data_description.h"
#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/data/class_balance.h"
#include "ui/data/data_preview.h"
#include "ui/data/encoding_picker.h"
#include "ui/data/schema_model.h"
#include "ui/experiment/relevance.h"
#include "ui/experiment/run_controller.h"
#include "ui/widgets/even_grid.h"
#include "ui/widgets/notices.h"
#include "ui/widgets/setting_field.h"
#include "ui/widgets/tables.h"

namespace noisefloor::ui {
namespace {

int nameWidth(const QWidget& dialog) {
  return dialog.fontMetrics().horizontalAdvance("Damaged rows") + gap;
}

}  // namespace

ImportDialog::ImportDialog(ExperimentDraft& draft, RunController& controller, QWidget* parent)
    : QDialog(parent),
      draft_(draft),
      title_(new Label({}, Ink::text, 1.3, true)),
      facts_(new Note),
      schema_(new SchemaModel(this)),
      balance_(new ClassBalance),
      notices_(new Notices(3)),
      progress_(new QProgressBar) {
  setWindowTitle("Data");
  setObjectName("import");
  resize(QSize(1180, 660).boundedTo(screen()->availableSize() - QSize(4 * gap, 8 * gap)));
  notices_->setObjectName("import.notices");
  progress_->setAccessibleName("Reading the data");
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  use_ = buttons->addButton("Use this data", QDialogButtonBox::AcceptRole);
  use_->setObjectName("import.use");
  setPrimary(use_);
  auto* bottom = new QHBoxLayout;
  bottom->addWidget(progress_, 1);
  bottom->addWidget(buttons, 1);

  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(2 * gap, 2 * gap, 2 * gap, 2 * gap);
  column->setSpacing(gap);
  column->addWidget(title_);
  column->addWidget(facts_);
  column->addWidget(makeQuestions());
  column->addWidget(showsMore_ = new QToolButton);
  column->addWidget(more_ = makeOptions());
  column->addLayout(makeViews(), 1);
  column->addWidget(notices_);
  column->addLayout(bottom);

  connect(buttons, &QDialogButtonBox::accepted, this, &ImportDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &ImportDialog::reject);
  connect(&draft_, &ExperimentDraft::changed, this, [this] {
    if (isVisible()) display();
  });
  connect(&controller, &RunController::progressed, this, [this](const Progress& progress) {
    const auto* activity = std::get_if<Activity>(&progress);
    if (activity == nullptr) return;
    progress_->setFormat(qs(activity->text));
    progress_->setValue(qRound(100 * activity->fraction));
  });
  connect(schema_, &SchemaModel::edited, this,
          [this](const Json& schema) { draft_.set("data.schema", schema); });
  connect(schema_, &SchemaModel::refused, this, [this](const QString& reason) {
    notices_->set("problem", {{Message::Level::danger, reason}});
  });
  connect(notices_, &Notices::wantsSetting, this, &ImportDialog::reveal);

  showsMore_->setObjectName("import.more");
  showsMore_->setText("More options");
  showsMore_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  showsMore_->setArrowType(Qt::RightArrow);
  showsMore_->setAutoRaise(true);
  showsMore_->setCheckable(true);
  more_->hide();
  connect(showsMore_, &QToolButton::toggled, this, [this](bool isOpen) {
    showsMore_->setArrowType(isOpen ? Qt::DownArrow : Qt::RightArrow);
    more_->setVisible(isOpen);
  });
}

QWidget* ImportDialog::makeQuestion(const char* name, const QString& question, const QString& why,
                                    QComboBox*& answers) {
  auto* widget = new QWidget;
  auto* column = new QVBoxLayout(widget);
  column->setContentsMargins({});
  column->setSpacing(gap / 2);
  column->addWidget(new Label(question, Ink::text, 1, true));
  column->addWidget(answers = new QComboBox);
  auto* note = new Note;
  note->say(why);
  column->addWidget(note);
  answers->setObjectName(QString("import.") + name);
  answers->setAccessibleName(question);
  answers->setAccessibleDescription(why);
  answers->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  return widget;
}

QWidget* ImportDialog::makeQuestions() {
  auto* questions = new QWidget;
  auto* grid = new EvenGrid(questions, 3, EvenGrid::Cells::fit);
  grid->addWidget(makeQuestion("label", "Label: what should the model predict?",
                               "The other columns are what it predicts from.", label_));
  grid->addWidget(makeQuestion("person", "Person: who is one person?",
                               "ε protects each person, with all their rows.", person_));
  grid->addWidget(makeQuestion("public", "Public: what needs no protection?",
                               "If you are unsure, keep “Nothing”.", public_));
  for (const auto& [text, value] : {std::pair("Nothing: protect every record", "nothing"),
                                    {"The held-out or test records", "held_out"},
                                    {"The ranges and categories that I type", "schema"},
                                    {"All of it: there is nobody to protect", "all"}})
    public_->addItem(text, value);
  connect(public_, &QComboBox::activated, this,
          [this] { draft_.set("data.public", public_->currentData().toString().toStdString()); });
  connect(person_, &QComboBox::activated, this,
          [this](int index) { draft_.set("data.person", Json(personAnswers_.at(index))); });
  connect(label_, &QComboBox::activated, this, [this](int index) {
    // The label column's kind decides the task, so a kind that was chosen for the column as an
    // input is dropped. An entry that has a range or categories as well is kept.
    Json schema;
    for (const Json& entry : draft_.experiment().data.schema) {
      if (entry["name"] != shown_->columns.at(index).name || entry.size() > 2)
        schema.push_back(entry);
    }
    const Json label = column_reference(*shown_, index);
    draft_.set("data.schema", schema);
    draft_.set("data.label", label);
  });
  return questions;
}

QWidget* ImportDialog::makeOptions() {
  auto* options = new QWidget;
  auto* grid = new EvenGrid(options, 3, EvenGrid::Cells::fit);
  encoding_ = new EncodingPicker;
  grid->addWidget(encoding_);
  encoding_->setLabelWidth(nameWidth(*this));
  connect(encoding_, &EncodingPicker::chosen, this,
          [this](const std::string& name) { draft_.set(encoding_key, name); });
  for (const ExperimentSetting& setting : experiment_settings()) {
    if (!isImportSetting(setting.key) || setting.key == "data.person" ||
        setting.key == "data.public" || setting.key == encoding_key)
      continue;
    auto* field = new SettingField(setting, qs(setting.label));
    field->setObjectName(setting.key == "data.label" ? "import.label_name"
                                                     : "import." + field->objectName());
    field->setLabelWidth(nameWidth(*this));
    grid->addWidget(field);
    connect(field, &SettingField::edited, this,
            [this, key = setting.key](const Json& value) { draft_.set(key, value); });
    fields_.emplace_back(setting.key, field);
  }
  return options;
}

void ImportDialog::reveal(const std::string& key) {
  QWidget* control = key == "data.person"                         ? person_
                     : key == "data.public"                       ? public_
                     : key == "data.label" && label_->isEnabled() ? label_
                                                                  : nullptr;
  if (key == encoding_key) control = encoding_;
  for (const auto& [name, field] : fields_) {
    if (control == nullptr && name == key) control = field;
  }
  if (control == nullptr) return columns_->setFocus();
  if (more_->isAncestorOf(control)) showsMore_->setChecked(true);
  control->show();
  control->setFocus();
  if (auto* list = qobject_cast<QComboBox*>(control)) list->showPopup();
}

QLayout* ImportDialog::makeViews() {
  columns_ = new QTableView;
  columns_->setModel(schema_);
  columns_->setItemDelegate(new SchemaDelegate(columns_));
  columns_->setSelectionMode(QAbstractItemView::SingleSelection);
  styleTable(columns_, "Columns");
  // The columns that are typed into keep their width.
  for (int field = SchemaModel::kind; field <= SchemaModel::categories; ++field) {
    columns_->horizontalHeader()->setSectionResizeMode(field, QHeaderView::Interactive);
    columns_->setColumnWidth(
        field, (field == SchemaModel::kind || field == SchemaModel::categories ? 7 : 4) *
                   fontMetrics().height());
  }
  columns_->horizontalHeader()->setMaximumSectionSize(45 * gap);
  connect(columns_, &QTableView::clicked, this, [this](const QModelIndex& index) {
    if (index.flags().testFlag(Qt::ItemIsEditable)) columns_->edit(index);
  });

  pictures_ = new QListWidget;
  pictures_->setAccessibleName("Some of the pictures");
  pictures_->setViewMode(QListView::IconMode);
  pictures_->setMovement(QListView::Static);
  pictures_->setResizeMode(QListView::Adjust);
  pictures_->setIconSize({10 * gap, 10 * gap});
  pictures_->setGridSize({12 * gap, 11 * gap + 2 * fontMetrics().height()});

  auto* row = new QHBoxLayout;
  for (QWidget* view : std::initializer_list<QWidget*>{columns_, pictures_, balance_})
    row->addWidget(view);
  return row;
}

void ImportDialog::review(const QString& path) {
  before_ = draft_.experiment();
  isNew_ = !path.isEmpty();
  if (isNew_) draft_.set("data.train", path.toStdString());
  shown_.reset();
  showsMore_->setChecked(false);
  asked_.clear();
  encoding_->hide();
  for (const auto& [key, field] : fields_) {
    field->revert();
    field->hide();
  }
  displayRecords();
  display();
  open();
}

void ImportDialog::accept() {
  if (!use_->isEnabled()) return;
  const bool isSettled = isNew_ || draft_.experiment().data != before_.data;
  QDialog::accept();
  if (isSettled) draft_.confirmData();
}

void ImportDialog::reject() {
  QDialog::reject();
  if (draft_.experiment() != before_) draft_.replace(before_);
}

std::shared_ptr<const DataSummary> ImportDialog::known() const {
  if (draft_.data()) return draft_.data();
  return draft_.problem() ? draft_.problem()->profile : shown_;
}

void ImportDialog::display() {
  const DataSpec& spec = draft_.experiment().data;
  const auto& data = draft_.data();
  const bool hasFailed = !data && draft_.problem();
  if (const auto latest = known(); latest != shown_ && (latest || !shown_ || hasFailed)) {
    shown_ = latest;
    displayRecords();
  }
  displaySettings();
  title_->setText(fontMetrics().elidedText(qs(data_name(spec)), Qt::ElideMiddle, 600));
  facts_->say(data         ? qs(count_line(*data) + " · a record becomes " +
                                format_shape(data->input.shape) +
                                (data->input.is_tokens ? " tokens" : " inputs"))
              : !hasFailed ? "Reading…"
                           : "The red notice below says what is still needed.");
  progress_->setVisible(!data && !hasFailed);
  use_->setEnabled(data && data->person_question.empty() && !data->question);
  displayPersons();
  displayRemarks();
}

void ImportDialog::displayPersons() {
  if (person_->view()->isVisible()) return;
  const bool isFolder = shown_ && shown_->is_folder_of_files;
  person_->clear();
  personAnswers_.clear();
  const auto add = [&](const QString& text, const Json& answer, bool isChosen) {
    person_->addItem(text);
    personAnswers_.push_back(answer);
    if (isChosen) person_->setCurrentIndex(person_->count() - 1);
  };
  if (!shown_) return;
  const std::string& chosen = shown_->person;
  add(isFolder ? "each file is a different person" : "each row is a different person", false,
      chosen.empty() && shown_->person_question.empty());
  if (isFolder) {
    add("a folder inside each class", "folder", chosen == "folder");
    add("the file's name, up to an underscore", "prefix", chosen == "prefix");
  } else if (shown_->has_schema()) {
    for (std::size_t i = 0; i < shown_->columns.size(); ++i) {
      const std::string& name = shown_->columns[i].name;
      if (i != shown_->label) add(qs(name), column_reference(*shown_, i), name == chosen);
    }
  } else {
    for (const std::string& name : shown_->other_arrays) add(qs(name), name, name == chosen);
  }
}

void ImportDialog::displayRemarks() {
  const auto& found = draft_.prepared();
  const bool isNoisy = shown_ && shown_->contributions && found && found != draft_.data() &&
                       found->overhead.count_epsilon > 0;
  schema_->displayFound(isNoisy ? found : nullptr);
  columns_->setColumnHidden(SchemaModel::underNoise, !shown_ || !shown_->contributions);

  const auto& problem = draft_.problem();
  const bool isDataProblem =
      problem &&
      (!draft_.data() || (problem->key.starts_with("data.") && problem->key != "data.person"));
  const auto messageOf = [&](Message::Level level, const std::string& text,
                             const std::string& key) {
    // The dialog's title names the file already.
    Message message{level, qs(text)};
    if (const QString path = qs(draft_.experiment().data.train.string()) + ": ";
        message.text.startsWith(path))
      message.text.remove(0, path.size());
    if (key == "data.schema" && draft_.data() && draft_.data()->task() == "classification")
      message.buttons.append({"Declare the classes…", [this] { askForClasses(); }});
    return message;
  };
  notices_->set("problem", {messageOf(Message::Level::danger, isDataProblem ? problem->message : "",
                                      isDataProblem ? problem->key : "")});
  // An option that the data has a question about is unfolded, once.
  if (isDataProblem && std::exchange(asked_, problem->key) != problem->key) reveal(problem->key);

  std::array<QList<Message>, 2> remarks;
  for (const auto& known : {shown_, found}) {
    for (std::size_t i = 0; known && i < known->remarks.size(); ++i) {
      const Remark& remark = known->remarks[i];
      // The note about confirming the header is left out, because "Use this data" confirms it.
      if (remark.key == "data.label" && !remark.is_warning) continue;
      const bool blocks =
          remark.is_warning && remark.key == "data.person" && !known->person_question.empty();
      remarks.at(remark.is_warning ? 0 : 1) << messageOf(
          blocks ? Message::Level::danger : Message::Level::hint, remark.text, remark.key);
    }
  }
  if (shown_) remarks[1].append({Message::Level::hint, qs(shown_->credit)});
  notices_->set("remarks", remarks[0] + remarks[1]);
}

void ImportDialog::askForClasses() {
  const std::string label = shown_->columns.at(*shown_->label).name;
  // The field starts empty, since a class that is copied from the records is not public knowledge.
  const QString typed =
      QInputDialog::getText(this, "Declare the classes",
                            "Type all the classes, with commas between them. The export will list "
                            "them as they are,\nso give "
                            "those that could occur, and not just those that do.");
  if (typed.trimmed().isEmpty()) return;
  Json schema = Json::array();
  for (const Json& entry : draft_.experiment().data.schema) {
    if (entry["name"] != label) schema.push_back(entry);
  }
  schema.push_back({{"name", label}, {"kind", "category"}, {"categories", typedList(typed)}});
  draft_.set("data.schema", schema);
}

void ImportDialog::displaySettings() {
  const Experiment& experiment = draft_.experiment();
  const bool isOwn = experiment.data.builtin.empty();
  const bool isTable = !shown_ || shown_->has_schema();
  label_->setEnabled(shown_ && isTable);
  label_->setPlaceholderText(isTable ? "Choose a column" : "The data's own labels");
  person_->setPlaceholderText("Choose who is a person");
  for (QComboBox* box : {person_, public_}) box->setEnabled(isOwn);
  public_->setCurrentIndex(public_->findData(isOwn ? qs(experiment.data.declared_public) : "all"));
  // An option that has appeared stays, so that none moves while the user types in another.
  const auto applies = [&](const std::string& key) {
    return (shown_ || draft_.problem()) && isRelevant(key, experiment, shown_.get());
  };
  if (applies(encoding_key) || (draft_.problem() && draft_.problem()->key == encoding_key)) {
    encoding_->display(experiment.data.train, experiment.data.encoding);
    encoding_->show();
  }
  for (const auto& [key, field] : fields_) {
    field->setValue(experiment_setting(key).get(experiment));
    // A table has its list of columns, and pictures need this only to read a table of labels.
    if (applies(key) && (key != "data.label" || !isTable)) field->show();
  }
}

void ImportDialog::displayRecords() {
  schema_->display(shown_, draft_.experiment().data.schema);
  balance_->display(shown_.get());
  const bool hasPictures = shown_ && shown_->kind == DataSummary::Kind::image;
  columns_->setVisible(!hasPictures);
  pictures_->setVisible(hasPictures);
  pictures_->clear();
  label_->clear();
  if (shown_) {
    for (const ColumnSummary& column : shown_->columns) label_->addItem(qs(column.name));
    label_->setCurrentIndex(shown_->label ? static_cast<int>(*shown_->label) : -1);
  }
  for (std::size_t i = 0; hasPictures && i < shown_->samples.size(); ++i) {
    const QImage image = picture(shown_->samples[i].pixels, shown_->input.shape);
    const QPixmap icon =
        QPixmap::fromImage(image.scaled(2 * pictures_->iconSize(), Qt::KeepAspectRatio));
    pictures_->addItem(new QListWidgetItem(icon, qs(shown_->samples[i].label)));
  }
}

}  // namespace noisefloor::ui
