#include "engine/data/table/decimal_by_scale.h"

namespace noisefloor {

std::optional<std::string> decimal_by_scale(const RowEncoder& encoder, DataSpec file,
                                            const Monitor& monitor) {
  constexpr int most_cells = 100'000;
  constexpr double greatest_factor = 15;
  const Table::Layout layout = encoder.layout();
  file.decimal = "point";
  std::array<int, 2> votes{};  // For the point, and for the comma.
  bool is_doubtful = false;
  Table(file.train, file, monitor, &layout).for_each(monitor, [&](const Table::Row& row) {
    for (const std::size_t i : encoder.quantities()) {
      const Column& column = encoder.columns()[i];
      if (column.kind != Column::Kind::number || votes[0] + votes[1] > most_cells ||
          row[i].text.find_first_of(".,") == std::string_view::npos)
        continue;
      const std::array readings{parse_cell(row[i].text, {.comma = false}),
                                parse_cell(row[i].text, {.point = false})};
      if (readings[0].number == readings[1].number) continue;
      const bool is_either = readings[0].is_number() && readings[1].is_number();
      is_doubtful = is_doubtful || is_either;
      for (const std::size_t mark : {0, 1}) {
        const double factor =
            std::abs(readings.at(mark).number) / std::hypot(*column.mean, *column.scale);
        const bool fits =
            !column.is_logarithmic && factor < greatest_factor && factor > 1 / greatest_factor;
        votes.at(mark) += (is_either ? fits : readings.at(mark).is_number()) ? 1 : 0;
      }
    }
  });
  if (!is_doubtful || std::max(votes[0], votes[1]) <= 9 * std::min(votes[0], votes[1])) return {};
  return votes[0] > votes[1] ? "point" : "comma";
}

}  // namespace noisefloor
