#pragma once

#include "engine/data/files/format.h"
#include "engine/data/readers/row_source.h"

// The reader of each format for tables. open_rows chooses among them.
namespace noisefloor {

/// CSV and TSV. The separator and the quotation mark are found from the first rows. With
/// `only_column`, a file with neither tabs nor that name in its first line is read as one cell on
/// each line.
std::unique_ptr<RowSource> open_csv(const fs::path& path, const std::string& encoding,
                                    const std::optional<std::string>& only_column);

/// An object on each line, or with `is_list` one list of objects. Their keys are the columns, with
/// nested ones joined by full stops.
std::unique_ptr<RowSource> open_json_records(const fs::path& path, const DataSpec& spec,
                                             bool is_list, const Monitor& monitor);

/// A folder for each class with a file for each record, or a file for each class with a line for
/// each record. With `needs_no_labels`, files in no class's folder are records. data.person
/// adds a column of its name.
std::unique_ptr<RowSource> open_text_folder(const fs::path& folder, bool needs_no_labels,
                                            const DataSpec& spec, const Monitor& monitor);

/// Parquet, Arrow, SPSS, Stata and SAS. The program noisefloor-read reads them, so that a damaged
/// file which crashes a library costs the user only a message.
std::unique_ptr<RowSource> open_with_helper(const fs::path& path, Format format,
                                            const std::string& encoding, const Monitor& monitor);

/// A file with several tables: a workbook's sheets, or a database's tables.
struct Sheets {
  struct Sheet {
    std::string name;
    bool is_hidden = false;
  };

  std::vector<Sheet> all;
  std::function<std::unique_ptr<RowSource>(std::size_t)> open;
  std::string noun = "sheet";
};

inline constexpr std::size_t max_sheets = 10'000;

Sheets xlsx_sheets(const fs::path& path, const Monitor& monitor);
Sheets xls_sheets(const fs::path& path, const Monitor& monitor);
Sheets ods_sheets(const fs::path& path, const Monitor& monitor);
Sheets sqlite_tables(const fs::path& path);

/// The sheet that `choice` names, or numbers from 1. Without one, it is the first that has the
/// wanted columns and is not much shorter than the others.
std::unique_ptr<RowSource> open_sheet(const Sheets& sheets, const std::string& choice,
                                      const Wanted& wanted, const Monitor& monitor);

}  // namespace noisefloor
