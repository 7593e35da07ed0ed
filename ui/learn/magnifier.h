#pragma once

#include <QPointer>
#include <QWidget>

namespace noisefloor::ui {

/// Enlarges the fonts and size limits of a widget and its children, and restores them when it is
/// destroyed.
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
