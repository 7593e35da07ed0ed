#pragma once

#include <QWidget>

#include "engine/base/files.h"

class QComboBox;

namespace noisefloor::ui {

class Note;

/// A list of the usual encodings, and under it a line of the file as the chosen one reads it.
class EncodingPicker : public QWidget {
  Q_OBJECT

 public:
  explicit EncodingPicker(QWidget* parent = nullptr);

  void display(const fs::path& file, const std::string& encoding);
  std::string encoding() const;
  void setLabelWidth(int width);

 Q_SIGNALS:
  void chosen(const std::string& encoding);

 private:
  void preview();

  QWidget* name_;
  QComboBox* list_;
  Note* preview_;
  fs::path file_;
  std::string line_;  ///< The file's first line that is not plain ASCII, as bytes.
};

/// Asks which encoding `file` has, after it was refused for `problem`. Empty if the user cancels.
std::string askForEncoding(QWidget* parent, const fs::path& file, const QString& problem);

}  // namespace noisefloor::ui
