#include "ui/data/encoding_picker.h"

#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QGridLayout>

#include "engine/base/encoding.h"
#include "engine/base/text.h"
#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {
namespace {

/// The file's first line that is not plain ASCII, starting at the cell with the first such byte.
/// Empty if the file's start has no such line, or if a byte-order mark already gives the encoding.
std::string firstLineBeyondAscii(const fs::path& file) try {
  const std::string start = read_start(file, 8 << 20);
  if (start.starts_with("\xEF\xBB\xBF") || start.starts_with("\xFF\xFE") ||
      start.starts_with("\xFE\xFF"))
    return {};
  const auto found =
      std::ranges::find_if(start, [](char c) { return static_cast<signed char>(c) <= 0; });
  if (found == start.end()) return {};
  const std::size_t begin = start.find_last_of("\r\n\t,;", found - start.begin()) + 1;
  return start.substr(begin,
                      std::min<std::size_t>(start.find_first_of("\r\n", begin) - begin, 200));
} catch (const InputError&) {
  return {};
}

}  // namespace

EncodingPicker::EncodingPicker(QWidget* parent)
    : QWidget(parent), name_(new Label("Encoding")), list_(new QComboBox), preview_(new Note) {
  list_->setObjectName("import.encoding");
  list_->setAccessibleName("Encoding");
  list_->setToolTip(toolTipText(qs(experiment_setting(encoding_key).help)));
  list_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  list_->setMaxVisibleItems(usual_encodings.size() + 1);
  ignoreStrayWheel(list_);
  preview_->setObjectName("import.encoding.preview");
  for (const auto& [name, usedFor] : usual_encodings)
    list_->addItem(QString("%1 (%2)").arg(usedFor, name), name);
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins({});
  grid->setHorizontalSpacing(gap);
  grid->setVerticalSpacing(2);
  grid->addWidget(name_, 0, 0);
  grid->addWidget(list_, 0, 1);
  grid->addWidget(preview_, 1, 1);
  grid->setColumnStretch(1, 1);
  connect(list_, &QComboBox::activated, this, [this] {
    preview();
    Q_EMIT chosen(encoding());
  });
}

void EncodingPicker::setLabelWidth(int width) { name_->setMinimumWidth(width); }

std::string EncodingPicker::encoding() const {
  return list_->currentData().toString().toStdString();
}

void EncodingPicker::display(const fs::path& file, const std::string& encoding) {
  if (std::exchange(file_, file) != file) line_ = firstLineBeyondAscii(file);
  const QString name = qs(lower_case(encoding));
  if (list_->findData(name) < 0) list_->addItem(name, name);
  list_->setCurrentIndex(list_->findData(name));
  preview();
}

void EncodingPicker::preview() {
  std::string text;
  try {
    std::string bytes = line_;
    Decoder(encoding()).decode(bytes, /*is_last=*/false, text);
    if (!text.empty()) text = "A line reads " + in_quotes(text);
  } catch (const InputError&) {
    text = "The file does not fit this encoding.";
  }
  preview_->say(qs(text));
}

std::string askForEncoding(QWidget* parent, const fs::path& file, const QString& problem) {
  QDialog dialog(parent);
  dialog.setWindowTitle("Choose the file's encoding");
  dialog.setMinimumWidth(60 * gap);
  auto* note = new Note;
  auto* picker = new EncodingPicker;
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  auto* column = new QVBoxLayout(&dialog);
  column->setContentsMargins(2 * gap, 2 * gap, 2 * gap, 2 * gap);
  column->setSpacing(gap);
  for (QWidget* part : std::initializer_list<QWidget*>{note, picker, buttons})
    column->addWidget(part);
  note->say(problem);
  picker->display(file, "windows-1252");
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
  return dialog.exec() == QDialog::Accepted ? picker->encoding() : "";
}

}  // namespace noisefloor::ui
