#include "ui/widgets/pictures.h"

#include <QApplication>
#include <QBuffer>
#include <QClipboard>
#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QMenu>
#include <QPainter>
#include <QPdfWriter>
#include <QPushButton>
#include <QSpinBox>
#include <QSvgGenerator>
#include <QToolButton>

#include "engine/base/files.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

constexpr const char* menuButtonName = "picture menu";

/// It stays in its parent's top right corner.
class CornerButton : public QToolButton {
 public:
  explicit CornerButton(QWidget* parent) : QToolButton(parent) {
    setObjectName(menuButtonName);
    setText("•••");
    setAutoRaise(true);
    setFixedSize(28, 20);
    setAccessibleName("Picture menu");
    setToolTip("Copy or save this picture");
    parent->installEventFilter(this);
  }

  bool eventFilter(QObject* /*parent*/, QEvent* event) override {
    if (event->type() == QEvent::Resize || event->type() == QEvent::FontChange) {
      move(parentWidget()->width() - width() - 6, 7);
      raise();
    }
    return false;
  }
};

/// Lays the widget out at `size` for a moment, so that the picture is drawn and not stretched.
void paintOn(QPaintDevice& device, const Picture& picture, const PictureSize& size) {
  QWidget& widget = *picture.widget;
  const QFont small = scaledFont(widget.font(), smallText);
  const QSize whole = size.pixels / size.zoom;
  const int foot = picture.footnote.isEmpty() ? 0 : QFontMetrics(small).height() + gap;
  const QSize before = widget.size();
  const QSize least = widget.minimumSize();
  const auto buttons = widget.findChildren<QToolButton*>(menuButtonName);
  widget.setMinimumSize(1, 1);
  widget.resize(whole - QSize(0, foot));
  for (QToolButton* button : buttons) button->hide();

  QPainter painter(&device);
  painter.fillRect(QRect({}, size.pixels), widget.palette().base());
  painter.setRenderHint(QPainter::Antialiasing);
  painter.scale(size.zoom, size.zoom);
  painter.setFont(widget.font());
  painter.save();
  picture.paint(painter);
  painter.restore();
  painter.setFont(small);
  painter.setPen(color(Ink::muted));
  drawFitted(painter, QRect(gap, widget.height(), whole.width() - 2 * gap, foot - gap / 2),
             Qt::AlignHCenter, picture.footnote);

  for (QToolButton* button : buttons) button->show();
  widget.setMinimumSize(least);
  widget.resize(before);
}

QImage imageOf(const Picture& picture, const PictureSize& size) {
  QImage image(size.pixels, QImage::Format_RGB32);
  paintOn(image, picture, size);
  return image;
}

void copyPicture(const Picture& picture, const PictureSize& size) {
  QApplication::clipboard()->setImage(imageOf(picture, size));
}

void askToSavePicture(const Picture& picture) {
  QDialog dialog(picture.widget->window());
  dialog.setWindowTitle("Save picture");
  auto* form = new QFormLayout(&dialog);
  const auto addNumber = [&](const char* name, int value, int least, int most, const char* unit) {
    auto* box = new QSpinBox;
    box->setObjectName(name);
    box->setRange(least, most);
    box->setValue(value);
    box->setSuffix(unit);
    form->addRow(name, box);
    return box;
  };
  const QSpinBox* width = addNumber("Width", 2 * picture.widget->width(), 200, 8000, " pixels");
  const QSpinBox* height = addNumber("Height", 2 * picture.widget->height(), 200, 8000, " pixels");
  const QSpinBox* zoom = addNumber("Text and lines", 200, 50, 800, "%");
  auto* format = new QComboBox;
  format->addItems({"PNG", "SVG", "PDF"});
  form->addRow("Format", format);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Save | QDialogButtonBox::Cancel);
  form->addRow(buttons);
  const auto size = [&] {
    return PictureSize{{width->value(), height->value()}, zoom->value() / 100.0};
  };
  QObject::connect(buttons->addButton("Copy", QDialogButtonBox::ActionRole), &QPushButton::clicked,
                   &dialog, [&] {
                     copyPicture(picture, size());
                     dialog.reject();
                   });
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
  if (dialog.exec() != QDialog::Accepted) return;
  const QString path = askWhereToSave(picture.widget, "Save picture",
                                      picture.title.toLower().replace(' ', '-').remove('/'),
                                      format->currentText().toLower());
  if (!path.isEmpty())
    reportFailure(picture.widget, "The picture was not saved.",
                  [&] { savePicture(picture, size(), path); });
}

}  // namespace

void savePicture(const Picture& picture, const PictureSize& size, const QString& path) {
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  const int dotsPerInch = picture.widget->logicalDpiX();
  if (path.endsWith(".svg", Qt::CaseInsensitive)) {
    QSvgGenerator svg(QSvgGenerator::SvgVersion::Svg11);
    svg.setOutputDevice(&buffer);
    svg.setSize(size.pixels);
    svg.setViewBox(QRect({}, size.pixels));
    svg.setResolution(dotsPerInch);
    svg.setTitle(picture.title);
    paintOn(svg, picture, size);
    // Qt writes its own alias for the font, which other programs do not know, so fallbacks are
    // added.
    const QByteArray family = "font-family=\"" + picture.widget->font().family().toUtf8();
    buffer.buffer().replace(family + '"', family + ", DejaVu Sans, sans-serif\"");
  } else if (path.endsWith(".pdf", Qt::CaseInsensitive)) {
    QPdfWriter pdf(&buffer);
    pdf.setTitle(picture.title);
    pdf.setResolution(dotsPerInch);
    pdf.setPageLayout(
        {QPageSize(QSizeF(size.pixels) / dotsPerInch, QPageSize::Inch, {}, QPageSize::ExactMatch),
         QPageLayout::Portrait,
         {}});
    paintOn(pdf, picture, size);
  } else {
    imageOf(picture, size).save(&buffer, "PNG");
  }
  write_file(path.toStdString(),
             {buffer.data().constData(), static_cast<std::size_t>(buffer.size())});
}

QMenu* addPictureMenu(QWidget* widget, const std::function<Picture()>& picture) {
  auto* menu = new QMenu(widget);
  menu->addAction("&Copy picture", widget,
                  [picture] {
                    const Picture now = picture();
                    copyPicture(now, {2 * now.widget->size()});
                  })
      ->setObjectName("copy picture");
  menu->addAction("&Save picture…", widget, [picture] { askToSavePicture(picture()); })
      ->setObjectName("save picture");
  auto* button = new CornerButton(widget);
  QObject::connect(button, &QToolButton::clicked, menu,
                   [=] { menu->popup(button->mapToGlobal(button->rect().bottomLeft())); });
  return menu;
}

}  // namespace noisefloor::ui
