#pragma once

#include <memory>

#include "engine/base/files.h"
#include "engine/base/json.h"

struct sqlite3;

namespace noisefloor {

/// A connection to an SQLite file, for one thread. Values go in and out as JSON's text, numbers and
/// null; a list or an object goes in as its text.
class Database {
 public:
  using Row = std::vector<Json>;

  explicit Database(fs::path path);

  /// One statement, with `values` bound to its question marks.
  std::vector<Row> query(std::string_view statement, const Row& values = {}) const;
  /// The first value of the first row, or null.
  Json value(std::string_view statement, const Row& values = {}) const;
  void run_script(const char* statements) const;

  /// Does all of `work`, safely on disk, or none of it. Other writers wait.
  void transaction(const std::function<void()>& work) const;

 private:
  void check(int status) const;

  fs::path path_;
  std::shared_ptr<sqlite3> handle_;
};

/// Parses the JSON text in a column. Null stays null.
Json unpacked(const Json& text);

}  // namespace noisefloor
