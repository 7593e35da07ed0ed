#pragma once

#include <QDialog>

class QListWidget;
class QTextBrowser;

namespace noisefloor::ui {

/// The installed manual, with a search field and a list of its pages beside it.
class ManualWindow : public QDialog {
 public:
  explicit ManualWindow(QWidget* parent);

  /// `link` is relative to the resource folder, such as "docs/window.md#train".
  void showPage(const QString& link);

 private:
  /// Lists the sections that have the words of `query`, or without one the pages.
  void list(const QString& query);
  void highlight();
  void follow(const QUrl& link);
  void typeset(const QString& heading);

  QListWidget* pages_;
  QTextBrowser* text_;
  QString page_;
  QStringList words_;
};

}  // namespace noisefloor::ui
