#include "engine/base/text.h"
#include "engine/export/report.h"
#include "engine/spec/bins.h"
#include "engine/spec/data_summary.h"

namespace noisefloor {
namespace {

constexpr std::size_t most_figures = 12;
constexpr std::size_t most_bars = 12;

Figure shares_figure(const BinnedColumn& column) {
  std::vector<std::pair<std::string, double>> bars;
  for (std::size_t bin = 0; bin < column.shares.size(); ++bin) {
    if (column.shares[bin] > 0) bars.emplace_back(column.bin_name(bin), 100 * column.shares[bin]);
  }
  std::ranges::stable_sort(bars, std::greater(), &std::pair<std::string, double>::second);
  bars.resize(std::min(bars.size(), most_bars));
  return bar_chart(in_quotes(cut_to(column.name, 40)), "share, with noise (%)", bars);
}

}  // namespace

void add_synthesis_section(const Publication& publication, Report& report) {
  const BinnedTable table = bins_from_json(publication.data->encoding);
  Report::Section& section = report.sections.emplace_back(Report::Section{"The synthetic table"});
  std::vector<std::string> kept;
  std::vector<std::string> left_out;
  std::vector<std::string> rare;
  for (const BinnedColumn& column : table.columns) {
    (column.is_kept() ? kept : left_out).push_back(in_quotes(column.name));
    if (!column.is_kept()) continue;
    if (column.shares.back() >= 0.02)
      rare.push_back(fmt::format("{} ({:.0f}%)", kept.back(), 100 * column.shares.back()));
    if (column.edges.empty() && section.figures.size() < most_figures)
      section.figures.push_back(shares_figure(column));
  }
  section.rows = {
      {"Rows",
       "No row is a real one, though some may match one by chance. They are drawn from a model of "
       "the table, and more can be drawn at no cost in privacy."},
      {"Model", fmt::format("Each column is drawn from the columns before it, through {} trained "
                            "parameters. That keeps the columns' distributions and their "
                            "associations, but not a rule that must always hold between them.",
                            format_count(publication.trainable))},
      {"Columns", shortened_list(kept, 40)}};
  if (!left_out.empty())
    section.rows.push_back({"Left out", shortened_list(left_out, 40) +
                                            ". Identifiers, free text and columns that the noise "
                                            "hides are never synthesized."});
  if (!rare.empty())
    section.rows.push_back(
        {"Rare values",
         "Values that are too rare to name are replaced by commoner ones. By the "
         "noisy counts, that changes this much of: " +
             shortened_list(rare, 20) + '.'});
  if (publication.data->unit == "person")
    section.rows.push_back({"Persons", what_is_kept_of_persons});
  if (!publication.credit.empty()) section.rows.push_back({"Credit", publication.credit});
  section.rows.push_back(
      {"For more rows", "noisefloor-cli synthesize . --out more --rows 100000", true});
}

}  // namespace noisefloor
