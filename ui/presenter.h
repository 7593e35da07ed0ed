#pragma once

#include <QWidget>

class QMainWindow;
class QStackedWidget;

namespace noisefloor::ui {

/// Present mode, and the size of the window's text. While presenting, the window fills the screen
/// with large type, and each page's side panel gives way to a strip of its essential controls.
class Presenter : public QObject {
  Q_OBJECT

 public:
  Presenter(QMainWindow& window, QStackedWidget& pages);

  /// The window puts this under the pages.
  QWidget* strip() const { return strip_; }
  QAction* presentAction() const { return present_; }
  QAction* controlsAction() const { return controls_; }
  QAction* leaveAction() const { return leave_; }

  /// The size that the user has chosen, as a multiple of the system's.
  void setTextSize(double scale);

  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  /// A control in the strip, and the empty widget that keeps its place in the side panel.
  struct Moved {
    QWidget* control;
    QWidget* place;
  };

  void setPresenting(bool isPresenting);
  void scaleText();
  void fillStrip();

  QMainWindow& window_;
  QStackedWidget& pages_;
  QWidget* strip_;
  QAction* present_;
  QAction* controls_;
  QAction* leave_;
  QList<Moved> moved_;
  double textSize_ = 1;
};

}  // namespace noisefloor::ui
