#pragma once

#include <cstdint>

#include <QColor>
#include <QIcon>

namespace noisefloor::ui {

enum class Theme : std::uint8_t { system, light, dark };

/// Sets the whole application's style and palette.
void applyTheme(Theme theme);

/// Colours beyond the palette's. The first six are Okabe and Ito's, which survive colour-blindness.
enum class Ink : std::uint8_t {
  blue,
  orange,
  green,
  purple,
  sky,
  red,
  text,
  muted,
  grid,
  error,
  warning
};
QColor color(Ink ink);

/// From dark blue at 0 to yellow at 1, rising evenly in lightness.
QColor heatColor(double share);

enum class Glyph : std::uint8_t { run, pause, step, stop };
QIcon glyphIcon(Glyph glyph, bool isOnPrimary = false);

/// Fills a button with the accent colour. A page has one such button, for the usual next step.
void setPrimary(QWidget* button, bool isPrimary = true);

/// The unit of spacing between things.
inline constexpr int gap = 8;

}  // namespace noisefloor::ui
