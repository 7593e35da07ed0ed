#include "ui/data/data_preview.h"

#include <QPainter>

#include "ui/base/text.h"

namespace noisefloor::ui {

QImage picture(const std::vector<std::uint8_t>& pixels, const Shape& shape) {
  QImage image(static_cast<int>(shape[2]), static_cast<int>(shape[1]), QImage::Format_RGB32);
  const std::int64_t plane = shape[0] >= 3 ? shape[1] * shape[2] : 0;
  auto* colours = reinterpret_cast<QRgb*>(image.bits());
  for (std::int64_t i = 0; colours != nullptr && i < shape[1] * shape[2]; ++i) {
    colours[i] = qRgb(pixels[i], pixels[i + plane], pixels[i + 2 * plane]);
  }
  return image;
}

DataPreview::DataPreview() {
  setFont(scaledFont(font(), 0.85));
  setFixedHeight(5 * fontMetrics().height() + 12);
  setAccessibleName("Preview of held-out records");
}

void DataPreview::display(std::shared_ptr<const DataSummary> data, const QString& message) {
  data_ = std::move(data);
  message_ = data_ ? "There are no held-out records to show." : message;
  setToolTip(data_ && !data_->credit.empty() ? toolTipText(qs(data_->credit)) : "");
  update();
}

void DataPreview::paintEvent(QPaintEvent* event) {
  Card::paintEvent(event);
  QPainter painter(this);
  painter.setPen(color(Ink::muted));
  const QRect area = rect().adjusted(7, 6, -7, -5);
  if (!data_ || data_->samples.empty()) {
    painter.drawText(area, Qt::AlignCenter | Qt::TextWordWrap, message_);
  } else if (data_->kind == DataSummary::Kind::image) {
    drawPictures(painter, area);
  } else {
    drawRows(painter, area);
  }
}

void DataPreview::drawPictures(QPainter& painter, const QRect& area) const {
  const int line = fontMetrics().height();
  const int side = area.height() - line - 1;
  int least = side + 2;
  for (const DataSummary::Sample& sample : data_->samples)
    least =
        std::max(least, std::min(fontMetrics().horizontalAdvance(qs(sample.label)) + 4, 3 * side));
  const int count = std::clamp(area.width() / least, 1, static_cast<int>(data_->samples.size()));
  const int pitch = area.width() / count;
  painter.setRenderHint(QPainter::SmoothPixmapTransform);
  for (int i = 0; i < count; ++i) {
    const DataSummary::Sample& sample = data_->samples[i];
    const QImage image = picture(sample.pixels, data_->input.shape);
    const QRect cell(area.left() + i * pitch, area.top(), pitch, side);
    QRect frame({}, image.size().scaled(side, side, Qt::KeepAspectRatio));
    frame.moveCenter(cell.center());
    painter.drawImage(frame, image);
    drawFitted(painter, QRect(cell.left(), cell.bottom() + 2, pitch, line), Qt::AlignHCenter,
               qs(sample.label).simplified());
  }
}

void DataPreview::drawRows(QPainter& painter, const QRect& area) const {
  const int line = fontMetrics().height();
  std::vector<std::size_t> shown{*data_->label};
  for (std::size_t i = 0; i < data_->columns.size() && shown.size() < 8; ++i) {
    const std::string& kind = data_->columns[i].kind;
    if (i != data_->label && kind != "ignore" && kind != "identifier") shown.push_back(i);
  }
  // There are as many columns as fit whole. Only the first input is cut short, as a text must be.
  int left = area.left();
  for (std::size_t place = 0; place < shown.size(); ++place) {
    QStringList cells{qs(data_->columns[shown[place]].name).simplified()};
    for (std::size_t i = 0; i < std::min<std::size_t>(4, data_->samples.size()); ++i) {
      const DataSummary::Sample& sample = data_->samples[i];
      cells << qs(place == 0 ? sample.label : sample.cells[shown[place]]).simplified();
    }
    int width = 0;
    for (const QString& cell : cells)
      width = std::max(width, fontMetrics().horizontalAdvance(cell));
    const int room = place == 0 ? area.width() / 2 : area.right() - left;
    if (width > room && place > 1) return;
    width = std::min(width, room);
    for (int row = 0; row < cells.size(); ++row) {
      painter.setPen(color(row == 0 ? Ink::muted : place == 0 ? Ink::blue : Ink::text));
      drawFitted(painter, QRect(left, area.top() + row * line, width, line), Qt::AlignLeft,
                 cells[row]);
    }
    left += width + gap;
  }
}

}  // namespace noisefloor::ui
