#include "engine/base/cell_style.h"

#include <random>

#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

CellStyle style_like(const std::vector<const char*>& cells) {
  std::vector<CellStyle> styles;
  styles.reserve(cells.size());
  for (const char* cell : cells)
    styles.push_back(CellStyle::from_key(style_of(parse_cell(cell)).key()));
  return common_style(styles);
}

class CellStyleTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_number_is_written_like_its_column() {
    QCOMPARE(style_like({"$5.10", "$1,200.00"}).write_number(-1234567.5, 0.01), "-$1,234,567.50");
    QCOMPARE(style_like({"1.200,50 €"}).write_number(31000, 0.01), "31.000,00 €");
    QCOMPARE(style_like({"12.5%", "7%"}).write_number(0.03, 0.001), "3%");
    QCOMPARE(style_like({"12.5%"}).write_number(0.034, 0.001), "3.4%");
    QCOMPARE(style_like({"1.25", "3.5", "4"}).write_number(7.1, 0.01), "7.1");
    QCOMPARE(style_like({"(3.50)"}).write_number(0.05, 0.05), "0.05");
    QCOMPARE(style_like({"-.123"}).write_number(-0.53, 0.001), "-0.530");
    QCOMPARE(style_like({"40.0"}).write_number(120, 5), "120.0");
    QCOMPARE(style_like({"1 200"}).write_number(45000, 1000), "45 000");
  }

  void a_date_is_written_like_its_column() {
    const double days = *parse_date("2021-03-07 15:04:09")->days(DateOrder::unknown);
    for (const auto& [example, expected] :
         {std::pair("2020-12-31", "2021-03-07"),
          {"31.12.2020", "07.03.2021"},
          {"31/12/20", "07/03/21"},
          {"1/12/2020", "7/3/2021"},
          {"Dec 31, 2020", "Mar 07, 2021"},
          {"Monday, 2 November 2020", "Sunday, 7 March 2021"},
          {"2020-12", "2021-03"},
          {"26Apr20:10:30:00", "07Mar21:15:04:09"},
          {"2020年1月31日", "2021年3月7日"},
          {"31/12/2020 11:59 PM", "07/03/2021 03:04 PM"},
          {"2020-12-31T23:59:58.123Z", "2021-03-07T15:04:09.000Z"}})
      QCOMPARE(style_like({example}).write_date(days, DateOrder::day_first), expected);
    QCOMPARE(style_like({"12/31/2020"}).write_date(days, DateOrder::month_first), "03/07/2021");
  }

  void what_is_written_reads_back_as_the_same_number() {
    std::mt19937 random(3);
    for (const char* example : {"1,200.25", "$3.1", "1.200,25", "12.5 %", "1'200.5", "kr 7.5"}) {
      for (int i = 0; i < 200; ++i) {
        const double number = (static_cast<double>(random() % 2'000'000) - 1e6) * 0.01;
        const CellStyle style = style_like({example});
        const std::string text = style.write_number(number, 0.01);
        const Cell cell = parse_cell(text, {.prefers_comma = style.point == ","});
        QVERIFY2(cell.is_number() && std::abs(cell.number - number) < 1e-6, text.c_str());
      }
    }
  }
};

NOISEFLOOR_SUITE(CellStyleTest);

}  // namespace
}  // namespace noisefloor::testing

#include "cell_style_test.moc"
