#pragma once

#include <string_view>

namespace noisefloor {

/// Takes a currency off either end of `text`, with any space beside it, and returns it; or returns
/// nothing. It may be a sign such as ₹, a code of ISO 4217, or a usual abbreviation such as "kr".
std::string_view take_currency(std::string_view& text);

}  // namespace noisefloor
