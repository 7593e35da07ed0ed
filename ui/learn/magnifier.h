#pragma once

#include <QPointer>
#include <QWidget>

namespace noisefloor::ui {

/// While it lives, a widget's type is larger, and so are the sizes that were set to suit that type.
class Magnifier {
 public:
  Magnifier(QWidget& root, double factor);
  ~Magnifier();
  Magnifier(const Magnifier&) = delete;
  Magnifier& operator=(const Magnifier&) = delete;

 private:
  struct Original {
    QPointer<QWidget> widget;
    std::optional<QFont> font;
    std::optional<std::pair<QSize, QSize>> limits;
  };

  std::vector<Original> originals_;
};

}  // namespace noisefloor::ui
