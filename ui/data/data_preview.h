#pragma once

#include <memory>

#include "engine/spec/data_summary.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {

/// A sample's pixels, channels × height × width, as an image.
QImage picture(const std::vector<std::uint8_t>& pixels, const Shape& shape);

/// A few held-out records: pictures with their labels, or the first rows and columns of a table.
class DataPreview : public Card {
 public:
  DataPreview();

  /// Without data it shows `message`.
  void display(std::shared_ptr<const DataSummary> data, const QString& message = {});

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  void drawPictures(QPainter& painter, const QRect& area) const;
  void drawRows(QPainter& painter, const QRect& area) const;

  std::shared_ptr<const DataSummary> data_;
  QString message_;
};

}  // namespace noisefloor::ui
