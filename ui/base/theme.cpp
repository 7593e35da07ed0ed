#include "ui/base/theme.h"

#include <algorithm>
#include <array>

#include <QApplication>
#include <QPainter>
#include <QPalette>
#include <QProxyStyle>
#include <QStyleHints>
#include <QStyleOption>
#include <QToolTip>

namespace noisefloor::ui {
namespace {

bool isDark() { return QApplication::palette().window().color().lightness() < 128; }

QPalette makePalette(bool dark) {
  const auto pick = [dark](QRgb light, QRgb darkOne) { return QColor(dark ? darkOne : light); };
  QPalette palette(pick(0xFBFCFD, 0x30353D), pick(0xF1F3F6, 0x1B1E23));
  const QColor text = pick(0x1C2430, 0xE4E8EE);
  for (const auto role :
       {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, text);
    palette.setColor(QPalette::Disabled, role, pick(0x8B94A1, 0x7A828E));
  }
  for (const auto role : {QPalette::Highlight, QPalette::Accent, QPalette::Link}) {
    palette.setColor(role, pick(0x0072B2, 0x4BA6DB));
    palette.setColor(QPalette::Disabled, role, pick(0xB4BCC7, 0x505762));
  }
  palette.setColor(QPalette::HighlightedText, pick(0xFFFFFF, 0x0E1318));
  palette.setColor(QPalette::Base, pick(0xFFFFFF, 0x24282F));
  palette.setColor(QPalette::AlternateBase, pick(0xF6F8FA, 0x2A2F37));
  palette.setColor(QPalette::ToolTipBase, pick(0xFFFFFF, 0x30353D));
  palette.setColor(QPalette::PlaceholderText, pick(0x5F6B7A, 0x9AA4B2));
  palette.setColor(QPalette::Mid, pick(0xD8DDE4, 0x3A404A));
  return palette;
}

constexpr const char* primaryProperty = "isPrimary";

bool isPrimary(const QStyleOption* option, const QWidget* widget) {
  return widget != nullptr && widget->property(primaryProperty).toBool() &&
         option->state.testFlag(QStyle::State_Enabled);
}

/// Fusion, with a filled primary button, and with outlines and a mark on the chosen tab that can be
/// seen in the dark theme too.
class Style : public QProxyStyle {
 public:
  Style() : QProxyStyle("fusion") {}

  int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                QStyleHintReturn* answer) const override {
    return hint == SH_DialogButtonBox_ButtonsHaveIcons
               ? 0
               : QProxyStyle::styleHint(hint, option, widget, answer);
  }

  int pixelMetric(PixelMetric metric, const QStyleOption* option,
                  const QWidget* widget) const override {
    // This is the space at each side of a cell's text.
    const bool isCell =
        metric == PM_FocusFrameHMargin && widget != nullptr && widget->inherits("QTableView");
    return isCell ? gap - 3 : QProxyStyle::pixelMetric(metric, option, widget);
  }

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
    if ((element == PE_PanelButtonCommand || element == PE_PanelButtonTool) &&
        isPrimary(option, widget))
      return drawPrimaryPanel(*option, *painter);
    QProxyStyle::drawPrimitive(element, option, painter, widget);
    if (!isDark() || (element != PE_IndicatorCheckBox && element != PE_IndicatorRadioButton) ||
        option->state.testFlag(State_HasFocus))
      return;
    const double radius = element == PE_IndicatorCheckBox ? 1 : option->rect.width() / 2.0;
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(option->palette.placeholderText().color().darker(
        option->state.testFlag(State_Enabled) ? 110 : 180));
    painter->setBrush(Qt::NoBrush);
    painter->drawRoundedRect(QRectF(option->rect).adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
    painter->restore();
  }

  void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                   const QWidget* widget) const override {
    const auto drawInverted = [&](auto label) {
      label.palette.setBrush(QPalette::ButtonText, option->palette.highlightedText());
      QProxyStyle::drawControl(element, &label, painter, widget);
    };
    if (element == CE_PushButtonLabel && isPrimary(option, widget))
      return drawInverted(*qstyleoption_cast<const QStyleOptionButton*>(option));
    if (element == CE_ToolButtonLabel && isPrimary(option, widget))
      return drawInverted(*qstyleoption_cast<const QStyleOptionToolButton*>(option));
    if (element != CE_TabBarTabShape)
      return QProxyStyle::drawControl(element, option, painter, widget);
    if (option->state.testFlag(State_Selected))
      painter->fillRect(option->rect.adjusted(6, option->rect.height() - 3, -6, 0),
                        option->palette.highlight());
  }

 private:
  static void drawPrimaryPanel(const QStyleOption& option, QPainter& painter) {
    const int shade = option.state.testFlag(State_Sunken)      ? 125
                      : option.state.testFlag(State_MouseOver) ? 110
                                                               : 100;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(option.state.testFlag(State_HasFocus) ? QPen(option.palette.text(), 2)
                                                         : QPen(Qt::NoPen));
    painter.setBrush(option.palette.highlight().color().darker(shade));
    painter.drawRoundedRect(option.rect.adjusted(1, 1, -1, -1), 4, 4);
    painter.restore();
  }
};

void drawGlyph(QPainter& painter, Glyph glyph) {
  switch (glyph) {
    case Glyph::run:
      painter.drawPolygon(QPolygonF{{4, 2.5}, {13.5, 8}, {4, 13.5}});
      break;
    case Glyph::pause:
      painter.drawRects({QRectF(3.5, 3, 3, 10), QRectF(9.5, 3, 3, 10)});
      break;
    case Glyph::step:
      painter.drawPolygon(QPolygonF{{2.5, 3}, {10.5, 8}, {2.5, 13}});
      painter.drawRect(QRectF(11, 3, 2.5, 10));
      break;
    case Glyph::stop:
      painter.drawRoundedRect(QRectF(3, 3, 10, 10), 1, 1);
      break;
  }
}

}  // namespace

void applyTheme(Theme theme) {
  const bool systemIsDark = QApplication::styleHints()->colorScheme() == Qt::ColorScheme::Dark;
  const QPalette palette =
      makePalette(theme == Theme::dark || (theme == Theme::system && systemIsDark));
  if (dynamic_cast<Style*>(QApplication::style()) == nullptr) QApplication::setStyle(new Style);
  QApplication::setPalette(palette);
  QToolTip::setPalette(palette);
}

QColor color(Ink ink) {
  constexpr std::array<std::array<QRgb, 2>, 11> inks{{{0x0072B2, 0x56B4E9},
                                                      {0xD98A00, 0xE69F00},
                                                      {0x009E73, 0x2FC79B},
                                                      {0xC2649A, 0xDB8FBA},
                                                      {0x56B4E9, 0x3A7CA8},
                                                      {0xD55E00, 0xF07C2B},
                                                      {0x1C2430, 0xE4E8EE},
                                                      {0x5F6B7A, 0x9AA4B2},
                                                      {0xE8EBF0, 0x323740},
                                                      {0xB3261E, 0xFF9A8F},
                                                      {0x8A5A00, 0xF0BE5A}}};
  return inks.at(static_cast<std::size_t>(ink))[isDark() ? 1 : 0];
}

QColor heatColor(double share) {
  constexpr std::array<QRgb, 5> stops{0x00224E, 0x434E6C, 0x7D7C78, 0xBCAE6C, 0xFEE838};
  const double place = std::clamp(share, 0.0, 1.0) * (stops.size() - 1);
  const auto index = std::min<std::size_t>(static_cast<std::size_t>(place), stops.size() - 2);
  const auto mix = [&](int (*channel)(QRgb)) {
    return qRound(std::lerp(channel(stops.at(index)), channel(stops.at(index + 1)),
                            place - static_cast<double>(index)));
  };
  return {mix(qRed), mix(qGreen), mix(qBlue)};
}

void setPrimary(QWidget* button, bool isPrimary) {
  button->setProperty(primaryProperty, isPrimary);
  button->update();
}

QIcon glyphIcon(Glyph glyph, bool isOnPrimary) {
  constexpr int scale = 4;
  QIcon icon;
  for (const QIcon::Mode mode : {QIcon::Normal, QIcon::Disabled}) {
    QPixmap pixmap(16 * scale, 16 * scale);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.scale(scale, scale);
    painter.setPen(Qt::NoPen);
    painter.setBrush(mode == QIcon::Disabled
                         ? QApplication::palette().color(QPalette::Disabled, QPalette::Text)
                     : isOnPrimary ? QApplication::palette().highlightedText().color()
                                   : color(glyph == Glyph::run ? Ink::green : Ink::text));
    drawGlyph(painter, glyph);
    painter.end();
    icon.addPixmap(pixmap, mode);
  }
  return icon;
}

}  // namespace noisefloor::ui
