#include "engine/base/currency.h"

#include <algorithm>
#include <set>

#include <utf8proc.h>

#include "engine/base/date.h"
#include "engine/base/text.h"

namespace noisefloor {
namespace {

std::set<std::string_view> split_at_spaces(std::string_view list) {
  std::set<std::string_view> words;
  for (std::size_t end = 0; !list.empty(); list.remove_prefix(std::min(end + 1, list.size())))
    words.insert(list.substr(0, end = std::min(list.find(' '), list.size())));
  return words;
}

/// A symbol of currency, alone or after a country's letters, as in R$ and HK$.
bool is_currency_sign(std::string_view word) {
  const auto letters = std::ranges::find_if_not(word, is_letter) - word.begin();
  word.remove_prefix(letters);
  utf8proc_int32_t code = 0;
  return letters <= 3 && !word.empty() &&
         utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&word.front()),
                          std::ssize(word), &code) == std::ssize(word) &&
         utf8proc_category(code) == UTF8PROC_CATEGORY_SC;
}

/// `is_apart` says that the rest cannot be a part of a name such as PEN001.
bool is_currency(std::string_view word, bool is_apart) {
  static const auto plain = split_at_spaces(
      "USD EUR GBP JPY CHF CAD AUD CNY INR kr kr. zł Kč Ft lei лв лв. руб руб. р. грн грн. Rs Rs. "
      "Rp Rp. "
      "Fr. S/ S/. 円 元 원 đ");
  static const auto also_names = split_at_spaces(
      "AED AFN ALL AMD ANG AOA ARS AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN "
      "BZD CDF CLP COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB FJD FKP GEL GHS GIP GMD GNF GTQ "
      "GYD HKD HNL HRK HTG HUF IDR ILS IQD IRR ISK JMD JOD KES KGS KHR KMF KPW KRW KWD KYD KZT LAK "
      "LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK "
      "NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE "
      "SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX UYU UZS VES VND VUV WST "
      "XAF XCD XCG XOF XPF YER ZAR ZMW ZWG RMB RM KSh TL Kr Kr.");
  return is_currency_sign(word) || plain.contains(word) || (is_apart && also_names.contains(word));
}

}  // namespace

std::string_view take_currency(std::string_view& text) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t first = text.find_first_of(digits);
  if (first == std::string_view::npos) return {};
  const std::size_t last = text.find_last_of(digits);
  const bool has_marks =
      text.substr(first, last - first).find_first_of("., ") != std::string_view::npos;

  std::size_t end = std::min({first, text.find_first_of("-+("), text.find("−")});
  if (end > 0 && text[end - 1] == '.' && is_currency_sign(text.substr(0, end - 1))) --end;
  if (const auto word = trimmed(text.substr(0, end));
      !word.empty() && is_currency(word, has_marks || word.size() < end)) {
    text = trimmed(text.substr(end));
    return word;
  }
  const std::string_view after = text.substr(last + 1);
  const std::string_view word = trimmed(after);
  if (word.empty() || !is_currency(word, has_marks || word.size() < after.size())) return {};
  text = text.substr(0, last + 1);
  return word;
}

}  // namespace noisefloor
