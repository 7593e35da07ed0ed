#pragma once

#include <QBuffer>
#include <QImage>
#include <zlib.h>

#include "engine/data/records/dataset.h"
#include "tests/support/archives.h"
#include "tests/support/testing.h"

// Writers for the formats that the engine reads.
namespace noisefloor::testing {

inline std::string bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

/// All the inputs, as a model takes them.
inline Tensor dense(const Records& records) { return records.rows(at::arange(records.size())).x; }

inline fs::path write_zip(const fs::path& path, const Entries& entries) {
  write_file(path, archive_of(entries, "zip"));
  return path;
}

inline fs::path write_gzip(const fs::path& path, const std::string& content, int times = 1,
                           const std::string& start = {}) {
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, start.data(), start.size());
  for (int i = 0; i < times; ++i) gzwrite(file, content.data(), content.size());
  gzclose(file);
  return path;
}

inline std::string tar(const Entries& entries) { return archive_of(entries, "ustar"); }

inline QString people(int rows = 120) {
  QString text = "age,height,town,label\n";
  for (int i = 0; i < rows; ++i) {
    text +=
        QString("%1,1.%2,%3,%4\n")
            .arg(20 + i * 7 % 53)
            .arg(501 + 2 * i)
            .arg(QStringList{"Köln", "New York", "Oslo", "?"}[i % 4], i % 3 == 0 ? "yes" : "no");
  }
  return text;
}

/// The parts of a workbook whose second sheet holds `csv` from cell B1 on, as Excel stores it:
/// words in the shared strings, dates as styled numbers, and no cell where there is no value.
inline Entries workbook(const QString& csv) {
  QString rows;
  QString strings;
  int shared = 0;
  for (int row = 1; const QString& line : csv.split('\n', Qt::SkipEmptyParts)) {
    rows += QString(R"(<row r="%1">)").arg(row);
    for (char column = 'B'; const QString& cell : line.split(',')) {
      const QString start = QString(R"(<c r="%1%2")").arg(column++).arg(row);
      bool is_number = false;
      const double number = cell.toDouble(&is_number);
      if (const QDate date = QDate::fromString(cell, Qt::ISODate); date.isValid()) {
        rows += start + QString(R"( s="1"><v>%1</v></c>)").arg(QDate(1899, 12, 30).daysTo(date));
      } else if (is_number) {
        rows += start + QString("><f>1+1</f><v>%1</v></c>").arg(number, 0, 'g', 17);
      } else if (cell != "?") {
        rows += start + QString(R"( t="s"><v>%1</v></c>)").arg(shared++);
        strings += QString("<si><r><t>%1</t></r><r><t>%2</t></r><rPh><t>x</t></rPh></si>")
                       .arg(cell.left(1), cell.mid(1));
      }
    }
    rows += "</row>";
    ++row;
  }
  return {
      {"xl/workbook.xml",
       R"(<workbook xmlns:r="r"><sheets><sheet name="Notes" state="hidden" r:id="a"/><sheet name="People" r:id="b"/></sheets></workbook>)"},
      {"xl/_rels/workbook.xml.rels",
       R"(<Relationships><Relationship Id="a" Target="notes.xml"/><Relationship Id="b" Target="/xl/people.xml"/></Relationships>)"},
      {"xl/styles.xml",
       R"(<styleSheet><numFmts><numFmt numFmtId="164" formatCode="dd\.mm\.yyyy"/><numFmt numFmtId="165" formatCode="[Red]0 &quot;days&quot;"/></numFmts>)"
       R"(<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf numFmtId="165"/><xf numFmtId="164"/></cellXfs></styleSheet>)"},
      {"xl/sharedStrings.xml", "<sst>" + strings.toStdString() + "</sst>"},
      {"xl/notes.xml", "<worksheet><sheetData/></worksheet>"},
      {"xl/people.xml",
       "<worksheet><sheetData>" + rows.toStdString() + "</sheetData></worksheet>"}};
}

inline std::string saved(const QImage& image, const char* format) {
  QBuffer buffer;
  if (!buffer.open(QIODevice::WriteOnly) || !image.save(&buffer, format, 95))
    qFatal("Qt cannot write %s.", format);
  return buffer.data().toStdString();
}

/// A JPEG with an EXIF segment that holds `orientation`.
inline std::string with_orientation(std::string jpeg, int orientation) {
  return jpeg.insert(2, "\xFF\xE1\0\x22"s +
                            "Exif\0\0MM\0\x2A\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0"s +
                            static_cast<char>(orientation) + std::string(6, '\0'));
}

inline QString remarks_of(const Dataset& data) {
  QString text;
  for (const Remark& remark : data.summary.remarks)
    text += QString::fromStdString(remark.text) + '\n';
  return text;
}

inline bool are_same(const Dataset& a, const Dataset& b) {
  return a.train.x.equal(b.train.x) && a.train.y.equal(b.train.y) && a.test.x.equal(b.test.x) &&
         a.test.y.equal(b.test.y);
}

}  // namespace noisefloor::testing
