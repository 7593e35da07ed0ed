#pragma once

#include <QtWidgets>

#include "engine/export/model_card.h"
#include "engine/store/workspace.h"
#include "tests/support/testing.h"
#include "ui/main_window.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::testing {

inline constexpr int patience = 120'000;

/// The real window, worked by its controls.
class Driver {
 public:
  Driver() { window.show(); }

  template <typename Child>
  Child* find(const QString& name) const {
    auto* child = window.findChild<Child*>(name);
    if (child == nullptr) qFatal("The window has no %s.", qPrintable(name));
    return child;
  }

  bool open(const std::string& experiment) {
    return window.document().open(scratch.write("opened.json", experiment).c_str());
  }

  void drop(const fs::path& path) {
    QMimeData mime;
    mime.setUrls({QUrl::fromLocalFile(path.c_str())});
    QDragEnterEvent enter({9, 9}, Qt::CopyAction, &mime, Qt::LeftButton, {});
    QDropEvent release({9, 9}, Qt::CopyAction, &mime, Qt::LeftButton, {});
    QApplication::sendEvent(&window, &enter);
    QApplication::sendEvent(&window, &release);
  }

  void press(const char* action) const {
    QTest::mouseClick(find<QToolBar>("toolbar")->widgetForAction(find<QAction>(action)),
                      Qt::LeftButton);
  }

  QLineEdit* text(const char* key) const {
    return find<ui::SettingField>(key)->findChild<QLineEdit*>();
  }
  QSlider* slider(const char* key) const {
    return find<ui::SettingField>(key)->findChild<QSlider*>();
  }
  QString problem(const char* key) const {
    return find<ui::SettingField>(key)->findChildren<QLabel*>().back()->text();
  }
  QString label(const char* name) const { return find<QLabel>(name)->text(); }

  QString notices(const char* name = "notices") const { return find<ui::Notices>(name)->text(); }
  QString dangers(const char* name = "notices") const {
    return find<ui::Notices>(name)->text(ui::Message::Level::danger);
  }
  /// Presses the button with this text that is on the screen. Returns false if there is none.
  bool click(const QString& text) const {
    QCoreApplication::processEvents();
    for (QAbstractButton* button : window.findChildren<QAbstractButton*>()) {
      if (!button->isVisible() || button->text() != text) continue;
      QTest::mouseClick(button, Qt::LeftButton);
      return true;
    }
    return false;
  }
  void showPage(int page) const { find<QTabBar>("pages")->setCurrentIndex(page); }

  void type(const char* key, const QString& value) const {
    text(key)->selectAll();
    QTest::keyClicks(text(key), value);
    QTest::keyClick(text(key), Qt::Key_Return);
  }

  static void choose(QComboBox* box, const QString& entry) {
    box->setCurrentText(entry);
    Q_EMIT box->activated(box->currentIndex());
    Q_EMIT box->textActivated(entry);
  }

  /// Presses `button` in the next message box that has it, and keeps its text in `asked`.
  void answer(QMessageBox::StandardButton button) {
    auto* timer = new QTimer(&window);
    timer->callOnTimeout([this, timer, button] {
      auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget());
      if (box == nullptr || box->button(button) == nullptr) return;
      timer->stop();
      asked = box->text();
      box->button(button)->click();
    });
    timer->start(10);
  }

  /// Picks `paths` in the next file dialogs, one in each.
  void pick(const std::vector<fs::path>& paths) {
    auto* timer = new QTimer(&window);
    timer->callOnTimeout([timer, paths, next = std::make_shared<std::size_t>()] {
      auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
      if (dialog == nullptr) return;
      dialog->findChild<QLineEdit*>("fileNameEdit")->setText(paths.at((*next)++).c_str());
      if (*next == paths.size()) timer->stop();
      QMetaObject::invokeMethod(dialog, "accept");
    });
    timer->start(10);
  }

  const std::vector<QPointF>& points(const char* chart, std::size_t series) const {
    return find<ui::ChartView>(chart)->content().series.at(series).trace.points();
  }

  ui::TrainPage& train() { return window.trainPage(); }
  bool is(ui::RunController::State state) { return train().controller().state() == state; }

  Scratch scratch;
  ui::MainWindow window{default_workspace()};
  QString asked;
};

}  // namespace noisefloor::testing

#define WAIT_FOR(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, noisefloor::testing::patience)
