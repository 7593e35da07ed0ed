#pragma once

#include "ui/widgets/labels.h"

class QPushButton;

namespace noisefloor::ui {

/// A card that stands in for charts which have nothing to draw yet, and says what to do.
class EmptyState : public Card {
 public:
  EmptyState();

  void say(const QString& title, const QString& text);
  /// It is hidden until it is given a text.
  QPushButton* button() const { return button_; }
  void setButtonText(const QString& text);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  Label* title_;
  Label* text_;
  QPushButton* button_;
};

}  // namespace noisefloor::ui
