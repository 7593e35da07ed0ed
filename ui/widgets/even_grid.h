#pragma once

#include <QLayout>

namespace noisefloor::ui {

/// Lays out the widgets that are shown in cells of one width. A hidden widget leaves no gap.
class EvenGrid : public QLayout {
 public:
  enum class Cells : std::uint8_t {
    fill,  ///< The cells share all the room, as charts should.
    fit,   ///< Each row is as high as its widgets need, as fields should be.
  };

  EvenGrid(QWidget* parent, int mostColumns, Cells cells);
  ~EvenGrid() override;
  EvenGrid(const EvenGrid&) = delete;
  EvenGrid& operator=(const EvenGrid&) = delete;

  void addItem(QLayoutItem* item) override { items_.append(item); }
  int count() const override { return static_cast<int>(items_.size()); }
  QLayoutItem* itemAt(int index) const override { return items_.value(index); }
  QLayoutItem* takeAt(int index) override {
    return index < items_.size() ? items_.takeAt(index) : nullptr;
  }

  QSize sizeHint() const override { return minimumSize(); }
  QSize minimumSize() const override { return sizeWith(mostColumns_).grownBy(contentsMargins()); }
  bool hasHeightForWidth() const override { return cells_ == Cells::fit; }
  int heightForWidth(int width) const override { return arrange({0, 0, width, 0}, false); }
  void setGeometry(const QRect& bounds) override;

 private:
  QList<QList<QLayoutItem*>> rows(int columns) const;
  /// In a tall room, fewer columns keep the cells from becoming slivers.
  int columnsFor(QSize room) const;
  QSize sizeWith(int columns) const;
  /// Returns the height that the rows take.
  int arrange(const QRect& bounds, bool moves) const;

  QList<QLayoutItem*> items_;
  int mostColumns_;
  Cells cells_;
};

}  // namespace noisefloor::ui
