#pragma once

#include <cmath>
#include <string_view>

#include <QString>

#include "engine/base/text.h"

namespace noisefloor::ui {

inline QString qs(std::string_view text) { return QString::fromUtf8(text); }

inline QString numberText(double value, int digits = 4) {
  return std::isnan(value) ? "–" : qs(format_number(value, digits));
}
inline QString countText(std::int64_t count) { return qs(format_count(count)); }
inline QString epsilonText(double epsilon) { return qs(format_epsilon(epsilon)); }
inline QString percentText(double share, int decimals = 1) {
  return std::isnan(share) ? "–" : QString::number(100 * share, 'f', decimals) + "%";
}

/// A tool tip that wraps, and shows `text` as it is even if it looks like HTML.
inline QString toolTipText(const QString& text) { return "<qt>" + text.toHtmlEscaped() + "</qt>"; }

}  // namespace noisefloor::ui
