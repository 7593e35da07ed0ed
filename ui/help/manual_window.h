#pragma once

#include <QDialog>

class QListWidget;
class QTextBrowser;

namespace noisefloor::ui {

/// The installed manual, with its pages in a list beside it.
class ManualWindow : public QDialog {
 public:
  explicit ManualWindow(QWidget* parent);

  /// `link` is relative to the resource folder, such as "docs/window.md#train".
  void showPage(const QString& link);

 private:
  void follow(const QUrl& link);
  void typeset(const QString& heading);

  QListWidget* pages_;
  QTextBrowser* text_;
  QString page_;
};

}  // namespace noisefloor::ui
