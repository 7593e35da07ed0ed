#include "engine/export/table_comparison.h"

#include "engine/base/record_files.h"
#include "engine/export/publish.h"
#include "engine/export/synthetic_table.h"
#include "engine/store/ledger.h"
#include "engine/zoo/run_data.h"

namespace noisefloor {
namespace {

constexpr std::int64_t most_drawn_rows = 200'000;

/// The shares of each column's bins, and of each pair's.
class Marginals {
 public:
  explicit Marginals(const std::vector<std::vector<double>>& shares)
      : paired_(std::min(shares.size(), most_paired_columns)) {
    for (const std::vector<double>& column : shares) singles.emplace_back(column.size());
    for_each_pair([&](std::size_t a, std::size_t b, std::size_t) {
      pairs.emplace_back(singles[a].size() * singles[b].size());
    });
  }

  void add(std::span<const std::size_t> bins, double share) {
    for (std::size_t i = 0; i < bins.size(); ++i) singles[i][bins[i]] += share;
    for_each_pair([&](std::size_t a, std::size_t b, std::size_t pair) {
      pairs[pair][bins[a] * singles[b].size() + bins[b]] += share;
    });
  }

  std::vector<std::vector<double>> associations() const {
    std::vector all(paired_, std::vector<double>(paired_, 1));
    const auto freedom = [&](std::size_t i) {
      return std::ranges::count_if(singles[i], [](double share) { return share > 0; }) - 1;
    };
    for_each_pair([&](std::size_t a, std::size_t b, std::size_t pair) {
      double chi_squared = 0;
      for (std::size_t cell = 0; cell < pairs[pair].size(); ++cell) {
        const double expected =
            singles[a][cell / singles[b].size()] * singles[b][cell % singles[b].size()];
        if (expected > 0) chi_squared += std::pow(pairs[pair][cell] - expected, 2) / expected;
      }
      const auto least = static_cast<double>(std::min(freedom(a), freedom(b)));
      all[a][b] = all[b][a] = least > 0 ? std::sqrt(chi_squared / least) : 0;
    });
    return all;
  }

  std::vector<std::vector<double>> singles;
  std::vector<std::vector<double>> pairs;

 private:
  template <typename Visit>
  void for_each_pair(const Visit& visit) const {
    for (std::size_t a = 0, pair = 0; a < paired_; ++a) {
      for (std::size_t b = 0; b < a; ++b) visit(a, b, pair++);
    }
  }

  std::size_t paired_;
};

double distance(const std::vector<double>& a, const std::vector<double>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::abs(a[i] - b[i]);
  return sum / 2;
}

double mean_distance(const std::vector<std::vector<double>>& a,
                     const std::vector<std::vector<double>>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += distance(a[i], b[i]);
  return sum / static_cast<double>(a.size());
}

Marginals real_marginals(const Workspace& workspace, const StoredRun& run, const Monitor& monitor) {
  const RecordFolder folder(workspace.folder());
  const RunData read = load_run_data(run.plan.experiment, monitor);
  if (read.summary.identity.fingerprint != run.data.identity.fingerprint)
    refuse("{} has changed since run {}, so the two cannot be compared", run.data.name,
           run.entry.id);
  const Records records = encode_as(read, run.data, monitor).train;
  const Tensor shares = records.weights() / static_cast<double>(records.units());
  Marginals real(*run.data.input.bins);
  std::vector<std::size_t> bins(real.singles.size());
  for (const Tensor& some : at::arange(records.size()).split(8192)) {
    const Tensor rows = records.stored(some);
    const auto* cell = rows.const_data_ptr<float>();
    for (const std::int64_t row : elements<const std::int64_t>(some)) {
      for (std::size_t& bin : bins) bin = static_cast<std::size_t>(*cell++);
      real.add(bins, elements<const double>(shares)[row]);
    }
  }
  return real;
}

}  // namespace

TableComparison compare_with_real(const Workspace& workspace, const StoredRun& run,
                                  const Monitor& monitor) {
  check_has_model(run);
  const Marginals real = real_marginals(workspace, run, monitor);
  if (run.plan.certificate) Ledgers(workspace).note_comparison(run.entry.id);
  const Synthesizer model(run.data.encoding, run.folder / weights_file);
  const std::int64_t rows = std::min({run.data.train_records, most_drawn_rows, model.most_rows()});
  Marginals made(*run.data.input.bins);
  model.draw_bins(rows, 0, monitor, [&](std::span<const std::size_t> bins) {
    made.add(bins, 1 / static_cast<double>(rows));
  });

  TableComparison comparison{{},
                             real.associations(),
                             made.associations(),
                             mean_distance(real.singles, made.singles),
                             mean_distance(real.pairs, made.pairs)};
  for (std::size_t i = 0; const std::size_t place : model.table().drawing_order()) {
    const BinnedColumn& binned = model.table().columns[place];
    TableComparison::Column& column = comparison.columns.emplace_back();
    column.name = binned.name;
    column.distance = distance(real.singles[i], made.singles[i]);
    for (std::size_t bin = 0; bin < binned.shares.size(); ++bin) {
      if (real.singles[i][bin] + made.singles[i][bin] == 0) continue;
      column.bins.push_back(binned.bin_name(bin));
      column.real.push_back(real.singles[i][bin]);
      column.synthetic.push_back(made.singles[i][bin]);
    }
    ++i;
  }
  return comparison;
}

}  // namespace noisefloor
