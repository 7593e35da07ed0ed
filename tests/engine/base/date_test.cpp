#include "engine/base/date.h"

#include <random>

#include <QDateTime>
#include <QTimeZone>

#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

class DateTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void what_qt_writes_is_read_back() {
    std::mt19937 random(2);
    for (int trial = 0; trial < 200; ++trial) {
      // From 1970 to 2067, where two digits tell the year.
      const auto minutes = static_cast<std::int64_t>(random() % (98 * 365 * 1440));
      const QDateTime moment = QDateTime::fromSecsSinceEpoch(60 * minutes, QTimeZone::UTC);
      for (const QString day :
           {"yyyy-MM-dd", "yyyy/M/d", "dd.MM.yyyy", "dd/MM/yy", "d-MMM-yy", "d MMMM yyyy",
            "MMM d, yyyy", "M/d/yyyy", "ddMMMyyyy", "yyyy. M. d.", "yyyy年M月d日", "yyyy년 M월 d일",
            "dddd, MMMM d'th', yyyy"}) {
        const DateOrder order = day == "dd/MM/yy" ? DateOrder::day_first : DateOrder::month_first;
        for (const char* time : {"", " H:mm", "'T'HH:mm:ss.zzz'Z'", " h:mm:ss AP"}) {
          const QString text = QLocale::c().toString(moment, day + time);
          const auto date = parse_date(text.toStdString());
          QVERIFY2(date && date->days(order), qPrintable(text));
          const std::int64_t expected = *time == 0 ? minutes - minutes % 1440 : minutes;
          QVERIFY2(std::llround(*date->days(order) * 1440) == expected, qPrintable(text));
        }
      }
      if (minutes % 1440 != 0) {
        QCOMPARE(format_date(static_cast<double>(minutes) / 1440),
                 moment.toString("yyyy-MM-dd HH:mm:ss").toStdString());
      }
    }
  }

  void an_ambiguous_date_needs_an_order() {
    QVERIFY(!parse_date("03/04/2020")->days(DateOrder::unknown));
    QCOMPARE(format_date(*parse_date("03/04/2020")->days(DateOrder::day_first)), "2020-04-03");
    QCOMPARE(format_date(*parse_date("03/04/2020")->days(DateOrder::month_first)), "2020-03-04");
    QVERIFY(!parse_date("31/01/2020")->days(DateOrder::month_first));
  }

  void a_month_is_its_first_day() {
    for (const char* text : {"2020-04", "04/2020", "Apr 2020", "2020年4月", "01APR2020:00:00:00"})
      QCOMPARE(format_date(*parse_date(text).value().days(DateOrder::unknown)), "2020-04-01");
  }

  void other_text_is_no_date() {
    for (const char* text : {"1.2.10", "2021-02-30", "13/13/2020", "1, 2, 2020", "2020-01-01 25:00",
                             "2020-01-01 0:61", "10-12-3", "12 Main 2020", "555-12-3456",
                             "10.0.0.1", "2020-01-01 soon", "1234-5", "2019-20", "Monday"})
      QVERIFY2(!parse_date(text), text);
  }
};

NOISEFLOOR_SUITE(DateTest);

}  // namespace
}  // namespace noisefloor::testing

#include "date_test.moc"
