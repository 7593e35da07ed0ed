#include "engine/store/database.h"

#include <sqlite3.h>

#include "engine/base/system.h"

namespace noisefloor {
namespace {

int bind(sqlite3_stmt* statement, int place, const Json& value) {
  if (value.is_null()) return sqlite3_bind_null(statement, place);
  if (value.is_number_float()) return sqlite3_bind_double(statement, place, value);
  if (value.is_boolean()) return sqlite3_bind_int(statement, place, value == true ? 1 : 0);
  if (value.is_number()) return sqlite3_bind_int64(statement, place, value);
  const std::string text = value.is_string()
                               ? value.get<std::string>()
                               : value.dump(-1, ' ', false, Json::error_handler_t::replace);
  return sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_TRANSIENT,
                             SQLITE_UTF8);
}

Json column(sqlite3_stmt* statement, int place) {
  switch (sqlite3_column_type(statement, place)) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return sqlite3_column_int64(statement, place);
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, place);
    default: {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, place));
      return std::string(text, text + sqlite3_column_bytes(statement, place));
    }
  }
}

}  // namespace

Database::Database(fs::path path) : path_(std::move(path)) {
  sqlite3* handle = nullptr;
  const int status = sqlite3_open(fs::absolute(path_).string().c_str(), &handle);
  handle_.reset(handle, &sqlite3_close);
  check(status);
  sqlite3_busy_timeout(handle, 60'000);
  // The write-ahead log is shared through memory, which two machines cannot do.
  run_script(platform::is_on_network(fs::absolute(path_).parent_path())
                 ? "PRAGMA journal_mode = DELETE"
                 : "PRAGMA journal_mode = WAL");
  // On macOS only fullfsync gets past the drive's cache.
  run_script(
      "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON; PRAGMA "
      "secure_delete = ON");
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  throw std::runtime_error(fmt::format("{}: {}", path_.string(), sqlite3_errmsg(handle_.get())));
}

std::vector<Database::Row> Database::query(std::string_view statement, const Row& values) const {
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), statement.data(), static_cast<int>(statement.size()),
                           &prepared, nullptr));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(prepared,
                                                                         &sqlite3_finalize);
  for (int place = 1; const Json& one : values) check(bind(prepared, place++, one));
  std::vector<Row> rows;
  int status = sqlite3_step(prepared);
  for (; status == SQLITE_ROW; status = sqlite3_step(prepared)) {
    Row& row = rows.emplace_back();
    for (int place = 0; place < sqlite3_column_count(prepared); ++place)
      row.push_back(column(prepared, place));
  }
  check(status);
  return rows;
}

Json Database::value(std::string_view statement, const Row& values) const {
  const std::vector<Row> rows = query(statement, values);
  return rows.empty() ? Json() : rows[0].at(0);
}

void Database::run_script(const char* statements) const {
  check(sqlite3_exec(handle_.get(), statements, nullptr, nullptr, nullptr));
}

void Database::transaction(const std::function<void()>& work) const {
  run_script("BEGIN IMMEDIATE");
  try {
    work();
    run_script("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

Json unpacked(const Json& text) {
  return text.is_null() ? text : Json::parse(text.get_ref<const std::string&>());
}

}  // namespace noisefloor
