#include <sqlite3.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/data/readers/readers.h"

namespace noisefloor {
namespace {

/// A query on a user's database, which is only read, and whose schema is not trusted.
class ReadOnlyQuery {
 public:
  ReadOnlyQuery(const fs::path& path, const std::string& sql) {
    sqlite3* database = nullptr;
    const int status = sqlite3_open_v2(fs::absolute(path).string().c_str(), &database,
                                       SQLITE_OPEN_READONLY, nullptr);
    database_.reset(database);
    check(status);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, 64 << 20);
    sqlite3_busy_timeout(database, 5000);
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database, sql.c_str(), -1, &statement, nullptr));
    statement_.reset(statement);
  }

  sqlite3_stmt* get() const { return statement_.get(); }
  bool step() const { return check(sqlite3_step(get())) == SQLITE_ROW; }
  std::string text(int column) const {
    const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(get(), column));
    return checked_text(bytes);
  }

  static std::string checked_text(const char* bytes) {
    const std::string_view text = bytes != nullptr ? bytes : "";
    if (utf8_prefix_length(text) < text.size())
      refuse("it has the text {}, which is not UTF-8", in_quotes(text));
    return std::string(text);
  }

 private:
  int check(int status) const {
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
      refuse("the database cannot be read: {}", printable(sqlite3_errmsg(database_.get())));
    return status;
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, &sqlite3_close};
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement_{nullptr, &sqlite3_finalize};
};

std::string select_all(const std::string& table) {
  const std::unique_ptr<char, decltype(&sqlite3_free)> sql(
      sqlite3_mprintf(R"(SELECT * FROM "%w")", table.c_str()), &sqlite3_free);
  if (!sql) throw std::bad_alloc();
  return sql.get();
}

class SqliteTable final : public RowSource {
 public:
  SqliteTable(const fs::path& path, const std::string& table) : query_(path, select_all(table)) {
    for (int i = 0; i < sqlite3_column_count(query_.get()); ++i) {
      names.push_back(ReadOnlyQuery::checked_text(sqlite3_column_name(query_.get(), i)));
      const char* declared = sqlite3_column_decltype(query_.get(), i);
      const std::string type = lower_case(declared != nullptr ? declared : "");
      holds_strings_.push_back(type.find("char") != std::string::npos ||
                               type.find("text") != std::string::npos);
    }
    width = names.size();
  }

  void rewind() override {
    sqlite3_reset(query_.get());
    row_ = 0;
    is_at_end_ = false;
  }

  bool next(RowBatch& batch) override {
    if (is_at_end_) return false;
    for (std::size_t bytes = 0; bytes < 1 << 20; bytes += 16 * width) {
      is_at_end_ = !query_.step();
      if (is_at_end_) break;
      const std::size_t first = batch.cells.size();
      batch.cells.resize(first + width);
      for (std::size_t i = 0; i < width; ++i) {
        read_cell(static_cast<int>(i), batch, first + i);
        bytes += batch.cells[first + i].size();
      }
      batch.end_row(++row_);
    }
    return true;
  }

  double fraction() const override { return 0; }
  std::string where(std::int64_t place) const override { return fmt::format("row {}", place); }

 private:
  void read_cell(int column, RowBatch& batch, std::size_t place) {
    const int type = sqlite3_column_type(query_.get(), column);
    if (type == SQLITE_NULL) return;
    if (type == SQLITE_BLOB)
      return note(fmt::format("The binary values in column {} are taken as missing.",
                              in_quotes(names[column])));
    const double number = type == SQLITE_TEXT ? 0 : sqlite3_column_double(query_.get(), column);
    // A long id would lose its last digits as a number.
    if (type == SQLITE_FLOAT || (type == SQLITE_INTEGER && std::abs(number) < 0x1p53))
      return batch.set_number(place, number);
    batch.set(place, trimmed(batch.keep(query_.text(column))),
              {holds_strings_[column] ? StoredCell::Type::string : StoredCell::Type::written});
  }

  ReadOnlyQuery query_;
  std::vector<bool> holds_strings_;
  std::int64_t row_ = 0;
  bool is_at_end_ = false;
};

}  // namespace

Sheets sqlite_tables(const fs::path& path) {
  Sheets tables{.noun = "table"};
  // A view or a virtual table is left out, since it can run for any length of time.
  const ReadOnlyQuery list(path,
                           "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 "
                           "AND substr(name, 1, 7) != 'sqlite_'");
  while (tables.all.size() < max_sheets && list.step()) tables.all.push_back({list.text(0)});
  tables.open = [path, all = tables.all](std::size_t table) {
    return std::make_unique<SqliteTable>(path, all[table].name);
  };
  return tables;
}

}  // namespace noisefloor
