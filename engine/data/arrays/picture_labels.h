#pragma once

#include <map>

#include "engine/data/files/folders.h"
#include "engine/spec/data_summary.h"

namespace noisefloor {

/// The table in a folder of pictures that has their labels, if it has one and no folders of
/// classes.
fs::path find_label_table(const fs::path& folder);

/// A table with a row for each picture: its file's name, its label, and perhaps its person.
class PictureLabels {
 public:
  PictureLabels(const fs::path& path, const DataSpec& spec, const Monitor& monitor);

  /// The pictures in `folder` and under it that have a row. A row may give a file's path, its name,
  /// or its name without the ending. ClassListing::File::folder is the person's id.
  ClassListing match(const fs::path& folder, const std::vector<fs::path>& pictures);

  /// The name of the person's column, or empty.
  const std::string& person() const { return person_; }
  /// The columns that could name the person.
  const std::vector<std::string>& other_columns() const { return other_columns_; }
  /// Asks about a column that looks as if it named the person.
  const std::string& person_question() const { return person_question_; }

  /// Says which columns were used, and which rows and pictures found no match.
  void remark(std::vector<Remark>& remarks) const;

 private:
  struct Row {
    std::string label;
    std::string person;
    fs::path picture;
  };

  fs::path path_;
  std::map<std::string, Row> rows_;  ///< By the file's name, as the table has it.
  std::string person_;
  std::string person_question_;
  std::vector<std::string> other_columns_;
  std::vector<Remark> remarks_;
  std::vector<std::string> unlabelled_;
};

}  // namespace noisefloor
