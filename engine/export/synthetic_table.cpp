#include "engine/export/synthetic_table.h"

#include <numeric>
#include <random>

#include "engine/base/text.h"
#include "engine/nn/safetensors.h"
#include "engine/spec/model_summary.h"
#include "engine/store/workspace.h"

namespace noisefloor {
namespace {

/// The fractions of the roots of the first primes. Row i takes the fraction of i times each as its
/// uniform values. Such points cover every pair of columns more evenly than random ones do.
std::vector<double> irrational_strides(std::size_t count) {
  std::vector<int> primes;
  std::vector<double> strides;
  for (int number = 2; primes.size() < count; ++number) {
    if (std::ranges::any_of(primes, [&](int prime) { return number % prime == 0; })) continue;
    primes.push_back(number);
    strides.push_back(std::fmod(std::sqrt(number), 1));
  }
  return strides;
}

/// The bin at which the running sum of `chances` passes the share `uniform` of their total.
std::size_t pick(std::span<const double> chances, double uniform) {
  double rest = uniform * std::accumulate(chances.begin(), chances.end(), 0.0);
  std::size_t chosen = 0;
  for (std::size_t bin = 0; bin < chances.size() && rest >= 0; ++bin) {
    if (chances[bin] > 0) chosen = bin;
    rest -= chances[bin];
  }
  return chosen;
}

/// A listed value has its own bin, so a range avoids it.
std::string cell_in(const BinnedColumn& column, std::size_t bin, std::mt19937_64& random) {
  if (bin < column.values.size()) return column.values[bin];
  const std::size_t range = bin - column.values.size();
  // A power of a uniform value has the range's mean, and thins out as a long tail does.
  const double centre = column.centres[range];
  const double power = 1 / std::min(centre, 1 - centre) - 1;
  const double least = column.edges[range];
  const double end = column.edges[range + 1];
  std::string cell;
  for (int tries = 0; tries < 8; ++tries) {
    const double share = std::pow(std::uniform_real_distribution<double>()(random), power);
    cell = column.written(
        std::min(std::floor(std::lerp(least, end, centre < 0.5 ? share : 1 - share)), end - 1));
    if (std::ranges::count(column.values, cell) == 0) break;
  }
  return cell;
}

/// Quotes a cell only if it needs that, so that the file looks like the one that it stands for.
void append_cell(std::string& text, const std::string& cell, char separator, bool is_shared) {
  const bool could_be_formula = cell.size() > 1 && cell.find_first_of("=+-@\t\r") == 0 &&
                                parse_cell(cell).type == Cell::Type::word;
  if (could_be_formula && is_shared) {
    text += csv_cell(cell);
  } else if (cell.find_first_of({separator, '"', '\n', '\r'}) == std::string::npos) {
    text += cell;
  } else {
    text += '"';
    for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
    text += '"';
  }
  text += separator;
}

}  // namespace

Synthesizer::Synthesizer(const Json& encoding, const fs::path& weights)
    : table_(bins_from_json(encoding)), order_(table_.drawing_order()), firsts_{0} {
  std::vector<double> shares;
  for (const std::size_t i : order_) {
    std::ranges::copy(table_.columns[i].shares, std::back_inserter(shares));
    firsts_.push_back(shares.size());
  }
  if (order_.empty() || std::cmp_greater(shares.size(), max_bins))
    refuse("a synthesizer has from 1 to {} bins", format_count(max_bins));
  const NamedTensors tensors = read_safetensors(weights);
  const auto values_of = [&](const char* name, std::size_t column, std::size_t count) {
    const auto found = tensors.find(fmt::format("0.{}_{}", name, column));
    if (found == tensors.end() || std::cmp_not_equal(found->second.numel(), count))
      refuse("{}: it is not the weights of this synthesizer", weights.string());
    return elements<const float>(found->second);
  };
  effects_.resize(shares.size());
  for (std::size_t column = 0; column < order_.size(); ++column) {
    const std::size_t first = firsts_[column];
    const std::size_t bins = firsts_[column + 1] - first;
    const auto bias = values_of("bias", column, bins);
    const auto weight = first > 0 ? values_of("weight", column, bins * first) : bias;
    for (std::size_t bin = 0; bin < bins; ++bin) {
      double logit = bias[bin] + std::log(std::max(shares[first + bin], least_bin_share));
      for (std::size_t earlier = 0; earlier < first; ++earlier) {
        logit -= weight[bin * first + earlier] * shares[earlier];
        effects_[earlier].push_back(weight[bin * first + earlier]);
      }
      start_.push_back(static_cast<float>(logit));
    }
  }
  match_shares();
}

void Synthesizer::find_chances(std::span<const float> logits, std::size_t i,
                               std::vector<double>& chances) const {
  const std::vector<double>& shares = table_.columns[order_[i]].shares;
  const auto own = logits.subspan(firsts_[i], shares.size());
  const float top = std::ranges::max(own);
  chances.resize(own.size());
  for (std::size_t bin = 0; bin < own.size(); ++bin)
    chances[bin] = shares[bin] > 0 ? std::exp(std::max(own[bin] - top, -60.0F)) : 0;
}

void Synthesizer::add_effect(std::size_t i, std::size_t bin, std::span<float> logits) const {
  const std::vector<float>& effect = effects_[firsts_[i] + bin];
  const std::span later = logits.subspan(firsts_[i + 1]);
  for (std::size_t place = 0; place < effect.size(); ++place) later[place] += effect[place];
}

void Synthesizer::match_shares() {
  constexpr std::size_t rows = 8192;
  std::mt19937_64 random(rows);
  std::vector logits(rows, start_);
  std::vector<std::vector<double>> chances(rows);
  for (std::size_t i = 0; i < order_.size(); ++i) {
    const std::vector<double>& shares = table_.columns[order_[i]].shares;
    for (std::size_t row = 0; row < rows; ++row) find_chances(logits[row], i, chances[row]);
    // Iterative proportional fitting, between rows that sum to 1 and bins that have their shares.
    for (int round = 0; round < 20; ++round) {
      std::vector<double> factors(shares.size());
      for (const std::vector<double>& own : chances) {
        const double total = std::accumulate(own.begin(), own.end(), 0.0) * rows;
        for (std::size_t bin = 0; bin < own.size(); ++bin) factors[bin] += own[bin] / total;
      }
      for (std::size_t bin = 0; bin < shares.size(); ++bin) {
        factors[bin] = factors[bin] > 0 ? shares[bin] / factors[bin] : 1;
        start_[firsts_[i] + bin] += static_cast<float>(std::log(factors[bin]));
      }
      for (std::vector<double>& own : chances)
        std::ranges::transform(own, factors, own.begin(), std::multiplies());
    }
    for (std::size_t row = 0; row < rows; ++row)
      add_effect(i, pick(chances[row], std::uniform_real_distribution<double>()(random)),
                 logits[row]);
  }
}

void Synthesizer::draw_bins(std::int64_t rows, std::uint64_t seed, const Monitor& monitor,
                            const std::function<void(std::span<const std::size_t>)>& take) const {
  if (rows < 1 || rows > most_rows())
    refuse("a synthetic table with these columns has from 1 to {} rows, but {} were asked for",
           format_count(most_rows()), format_count(rows));
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> uniform;
  const std::vector<double> strides = irrational_strides(order_.size());
  std::vector<double> shifts(order_.size());
  std::ranges::generate(shifts, [&] { return uniform(random); });
  std::vector<std::int32_t> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, random);

  std::vector<float> logits;
  std::vector<double> chances;
  std::vector<std::size_t> bins(order_.size());
  for (std::int64_t row = 0; row < rows; ++row) {
    if (row % 4096 == 0)
      monitor("Drawing rows", static_cast<double>(row) / static_cast<double>(rows));
    logits = start_;
    for (std::size_t i = 0; i < order_.size(); ++i) {
      const BinnedColumn& column = table_.columns[order_[i]];
      find_chances(logits, i, chances);
      bins[i] = pick(chances, std::fmod(shifts[i] + numbers[row] * strides[i], 1));
      add_effect(i, bins[i], logits);
      if (bins[i] != column.other_bin()) continue;
      // A value that was too rare to name is replaced by one that is not missing.
      chances.back() = 0;
      for (std::size_t bin = 0; bin < column.values.size(); ++bin) {
        if (parse_cell(column.values[bin]).is_missing()) chances[bin] = 0;
      }
      bins[i] = pick(chances, uniform(random));
    }
    take(bins);
  }
}

std::string Synthesizer::csv(std::int64_t rows, std::uint64_t seed, const Monitor& monitor,
                             bool is_stand_in) const {
  const char separator = table_.separator;
  std::string text;
  std::vector<std::string> cells(table_.columns.size());
  const auto append_row = [&] {
    const std::size_t start = text.size();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (is_stand_in || table_.columns[i].is_kept())
        append_cell(text, cells[i], separator, !is_stand_in);
    }
    // Readers skip an empty line.
    if (text.size() == start + 1) text.insert(start, "\"\"");
    text.back() = '\n';
  };
  if (table_.has_header) {
    std::ranges::transform(table_.columns, cells.begin(), &BinnedColumn::name);
    append_row();
    std::ranges::fill(cells, "");
  }
  std::mt19937_64 random(~seed);
  draw_bins(rows, seed, monitor, [&](std::span<const std::size_t> bins) {
    for (std::size_t i = 0; i < bins.size(); ++i)
      cells[order_[i]] = cell_in(table_.columns[order_[i]], bins[i], random);
    append_row();
  });
  return text;
}

Synthesizer read_synthesizer(const fs::path& folder, Json& privacy) {
  const fs::path path = folder / model_card_file;
  return in_file(path, [&] {
    const Json card = parse_json(read_file(path, 256 << 20));
    try {
      if (!card.at("encoding").contains("bins"))
        refuse("its model predicts a label, and makes no rows");
      privacy = card.at("privacy");
      return Synthesizer(card["encoding"], folder / weights_file);
    } catch (const Json::exception& error) {
      refuse("it is not the model.json of an export: {}", error.what());
    }
  });
}

}  // namespace noisefloor
