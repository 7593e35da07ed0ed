#include "ui/data/data_preview.h"

#include <QPainter>

#include "ui/base/text.h"

namespace noisefloor::ui {
namespace {

void drawElided(QPainter& painter, const QRect& box, Qt::Alignment alignment, const QString& text) {
  painter.drawText(
      box, static_cast<int>(alignment | Qt::AlignVCenter),
      painter.fontMetrics().elidedText(text.simplified(), Qt::ElideRight, box.width()));
}

}  // namespace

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
  const int count =
      std::clamp(area.width() / (side + 2), 1, static_cast<int>(data_->samples.size()));
  const int pitch = area.width() / count;
  painter.setRenderHint(QPainter::SmoothPixmapTransform);
  for (int i = 0; i < count; ++i) {
    const DataSummary::Sample& sample = data_->samples[i];
    const QImage image = picture(sample.pixels, data_->input.shape);
    const QRect cell(area.left() + i * pitch, area.top(), pitch, side);
    QRect frame({}, image.size().scaled(side, side, Qt::KeepAspectRatio));
    frame.moveCenter(cell.center());
    painter.drawImage(frame, image);
    drawElided(painter, {cell.left(), cell.bottom() + 2, pitch, line}, Qt::AlignHCenter,
               qs(sample.label));
  }
}

void DataPreview::drawRows(QPainter& painter, const QRect& area) const {
  const int line = fontMetrics().height();
  const int labelWidth = area.width() / 4;
  std::vector<std::size_t> inputs;
  std::vector<std::string> names;
  for (const ColumnSummary& column : data_->columns) {
    const bool isInput =
        names.size() != data_->label && column.kind != "ignore" && column.kind != "identifier";
    if (isInput && inputs.size() < 3) inputs.push_back(names.size());
    names.push_back(column.name);
  }
  const auto columns = static_cast<int>(inputs.size());
  const int pitch = (area.width() - labelWidth) / std::max(columns, 1);
  const auto drawRow = [&](int row, const std::string& label,
                           const std::vector<std::string>& cells) {
    const int top = area.top() + row * line;
    painter.setPen(color(row == 0 ? Ink::muted : Ink::blue));
    drawElided(painter, {area.left(), top, labelWidth - 4, line}, Qt::AlignLeft, qs(label));
    painter.setPen(color(row == 0 ? Ink::muted : Ink::text));
    for (int i = 0; i < columns; ++i) {
      drawElided(painter, {area.left() + labelWidth + i * pitch, top, pitch - 4, line},
                 Qt::AlignLeft, qs(cells[inputs[i]]));
    }
  };
  drawRow(0, names[*data_->label], names);
  for (int i = 0; i < std::min(4, static_cast<int>(data_->samples.size())); ++i) {
    drawRow(i + 1, data_->samples[i].label, data_->samples[i].cells);
  }
}

}  // namespace noisefloor::ui
