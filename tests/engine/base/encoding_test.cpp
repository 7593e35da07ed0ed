#include "engine/base/encoding.h"

#include <random>

#include <QStringEncoder>

#include "engine/base/text_stream.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

class EncodingTest : public QObject {
  Q_OBJECT

  std::string read(const std::string& bytes, const std::string& encoding) const {
    std::string text;
    for (TextStream stream(scratch_.write("a.txt", bytes), encoding); stream.append_lines(text);) {
    }
    return text;
  }

  Scratch scratch_;

 private Q_SLOTS:
  // The bytes are from each code page's published table.
  void a_code_page_is_read_when_it_is_named_data() {
    QTest::addColumn<QByteArray>("bytes");
    QTest::addColumn<QString>("text");
    QTest::newRow("windows-1252") << QByteArray("K\xF6ln \x80") << "Köln €";
    QTest::newRow("Windows-1250") << QByteArray(
                                         "\xA3\xF3"
                                         "d\x9F")
                                  << "Łódź";
    QTest::newRow("windows-1251") << QByteArray("\xE4\xE0") << "да";
    QTest::newRow("shift_jis") << QByteArray("\x82\xCD\x82\xA2") << "はい";
    QTest::newRow("gb18030") << QByteArray("\xD6\xD0\xCE\xC4") << "中文";
  }

  void a_code_page_is_read_when_it_is_named() {
    QFETCH(QByteArray, bytes);
    QFETCH(QString, text);
    const std::string file = "one\r\ntwo\r\n" + bytes.toStdString();
    QCOMPARE(read(file, QTest::currentDataTag()), "one\ntwo\n" + text.toStdString() + '\n');
    VERIFY_REFUSES(read(file, "utf-8"), "line 3 is not utf-8 text; set data.encoding");
  }

  void every_listed_encoding_is_known() {
    for (const NamedEncoding& encoding : usual_encodings)
      QCOMPARE(refusal([&] { check_encoding(encoding.name); }), "(nothing was refused)");
    for (const char* name : {"klingon", "", "utf-8//IGNORE"})
      VERIFY_REFUSES(check_encoding(name), "no known encoding");
  }

  void a_byte_order_mark_overrides_the_setting() {
    const QString text = "Köln, 猫 and 𝄞\n";
    for (const auto form : {QStringEncoder::Utf8, QStringEncoder::Utf16LE, QStringEncoder::Utf16BE,
                            QStringEncoder::Utf32LE}) {
      const QByteArray bytes = QStringEncoder(form, QStringEncoder::Flag::WriteBom)(text);
      QCOMPARE(read(bytes.toStdString(), "windows-1251"), text.toStdString());
    }
    const QByteArray bare = QStringEncoder(QStringEncoder::Utf16LE)(text);
    VERIFY_REFUSES(read(bare.toStdString(), "utf-8"), "set data.encoding to utf-16le");
    QCOMPARE(read(bare.toStdString(), "utf-16le"), text.toStdString());
  }

  void blocks_may_end_inside_a_character() {
    std::mt19937 random(5);
    QString text;
    for (int i = 0; i < 3000; ++i) text += QStringList{"a", "é", "猫", "𝄞", "\n"}[random() % 5];
    for (const auto& [form, name] :
         {std::pair(QStringEncoder::Utf8, "utf-8"), {QStringEncoder::Utf16BE, "utf-16be"}}) {
      const std::string bytes = QByteArray(QStringEncoder(form)(text)).toStdString();
      Decoder decoder(name);
      std::string waiting;
      std::string decoded;
      for (std::size_t at = 0; at < bytes.size();) {
        const std::size_t count = 1 + random() % 7;
        waiting += bytes.substr(at, count);
        at += count;
        decoder.decode(waiting, at >= bytes.size(), decoded);
      }
      QCOMPARE(decoded, text.toStdString());
    }
  }

  void bytes_that_do_not_decode_are_found_far_into_a_file() {
    std::string lines;
    for (int i = 0; i < 100'000; ++i) lines += "Köln,yes\n";
    VERIFY_REFUSES(read(lines + "K\xF6ln,no\n" + lines, "utf-8"), "line 100001 is not utf-8");
    VERIFY_REFUSES(read("a\nb\xC3", "utf-8"), "line 2 is not utf-8");
    VERIFY_REFUSES(read("a\n\n\x81 text\n", "windows-1252"), "line 3 is not windows-1252");
  }
};

NOISEFLOOR_SUITE(EncodingTest);

}  // namespace
}  // namespace noisefloor::testing

#include "encoding_test.moc"
