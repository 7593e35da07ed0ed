#include "engine/spec/bins.h"

#include "engine/base/error.h"

namespace noisefloor {
namespace {

Json column_json(const BinnedColumn& column) {
  Json json{{"name", column.name}, {"kind", kind_name(column.kind)}};
  if (!column.is_kept()) return json;
  json.update({{"values", column.values}, {"shares", column.shares}});
  if (column.edges.empty()) return json;
  const CellStyle& style = column.style;
  json.update({{"edges", column.edges}, {"centres", column.centres}, {"step", column.step}});
  if (column.kind == Column::Kind::number) {
    json["style"] = {{"prefix", style.prefix},
                     {"suffix", style.suffix},
                     {"thousands", style.thousands},
                     {"point", style.point},
                     {"decimals", style.decimals}};
    return json;
  }
  json["style"] = {{"date", style.date}, {"unpadded", style.is_unpadded}};
  if (column.order != DateOrder::unknown) json["day_first"] = column.order == DateOrder::day_first;
  if (column.last_year) json["last_year"] = *column.last_year;
  return json;
}

BinnedColumn column_from(const Json& json) {
  const auto kind = std::ranges::find(column_kinds(), json.at("kind").get<std::string>());
  const Json style = json.value("style", Json::object());
  BinnedColumn column{
      .name = json.at("name"),
      .kind = static_cast<Column::Kind>(kind - column_kinds().begin()),
      .values = json.value("values", std::vector<std::string>()),
      .edges = json.value("edges", std::vector<double>()),
      .centres = json.value("centres", std::vector<double>()),
      .shares = json.value("shares", std::vector<double>()),
      .step = json.value("step", 1.0),
      .style = {style.value("prefix", ""), style.value("suffix", ""), style.value("thousands", ""),
                style.value("point", ""), style.value("decimals", 0), style.value("date", ""),
                style.value("unpadded", false)}};
  if (json.contains("day_first"))
    column.order = json["day_first"] == true ? DateOrder::day_first : DateOrder::month_first;
  if (json.contains("last_year")) column.last_year = json["last_year"].get<int>();
  if (kind == column_kinds().end() || !(column.step > 0) || !std::ranges::is_sorted(column.edges) ||
      column.centres.size() != column.ranges() || column.style.decimals < 0 ||
      column.style.decimals > 15 ||
      (column.is_kept() && column.shares.size() != column.other_bin() + 1))
    refuse("the bins of column {} are not complete", json["name"].dump());
  return column;
}

}  // namespace

std::optional<double> BinnedColumn::in_steps(const Cell& cell) const {
  std::optional<double> value;
  if (kind == Column::Kind::number && cell.has_value()) value = cell.number;
  if (kind == Column::Kind::date && cell.type == Cell::Type::date)
    value = cell.date.days(order, last_year);
  if (!value || !std::isfinite(*value / step)) return {};
  return std::round(*value / step);
}

std::string BinnedColumn::written(double steps) const {
  return kind == Column::Kind::date ? style.write_date(steps * step, order)
                                    : style.write_number(steps * step, step);
}

std::string BinnedColumn::bin_name(std::size_t bin) const {
  if (bin == 0) return "(missing)";
  if (bin < values.size()) return values[bin];
  if (bin == other_bin()) return "(too rare to name)";
  const double least = edges[bin - values.size()];
  const double most = edges[bin - values.size() + 1] - 1;
  return least >= most ? written(least) : written(least) + " to " + written(most);
}

std::vector<std::size_t> BinnedTable::drawing_order() const {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].is_kept()) order.push_back(i);
  }
  std::ranges::stable_partition(order, [&](std::size_t i) { return i != last; });
  return order;
}

Json bins_to_json(const BinnedTable& table) {
  Json json{{"task", "synthesis"},
            {"input", "bins"},
            {"has_header", table.has_header},
            {"separator", std::string(1, table.separator)},
            {"drawn_last", table.last + 1}};
  for (const BinnedColumn& column : table.columns) json["bins"].push_back(column_json(column));
  return json;
}

BinnedTable bins_from_json(const Json& encoding) {
  BinnedTable table{.last = encoding.at("drawn_last").get<std::size_t>() - 1,
                    .has_header = encoding.at("has_header"),
                    .separator = (encoding.at("separator").get<std::string>() + ',')[0]};
  for (const Json& column : encoding.at("bins")) table.columns.push_back(column_from(column));
  return table;
}

std::shared_ptr<const std::vector<std::vector<double>>> bin_shares_in(const Json& encoding) {
  if (!encoding.contains("bins")) return nullptr;
  const BinnedTable table = bins_from_json(encoding);
  auto shares = std::make_shared<std::vector<std::vector<double>>>();
  for (const std::size_t i : table.drawing_order()) shares->push_back(table.columns[i].shares);
  return shares;
}

}  // namespace noisefloor
