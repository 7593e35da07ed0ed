#pragma once

#include "engine/data/dataset.h"

// A batch of persons, cut into chunks of about one number of rows.
namespace noisefloor {

struct PersonGroup {
  std::vector<std::int64_t> places;     ///< Of its persons, in the batch.
  std::vector<std::int64_t> rows;       ///< Theirs, person by person.
  std::vector<std::int64_t> starts{0};  ///< Of each person in `rows`, and then its size.
  std::int64_t length = 0;              ///< Its longest text's, for Records::rows.
};

/// The longest texts come first, and then the persons with the most rows. No person is cut, so one
/// who has more than `chunk_size` rows is a group alone. It waits for a GPU that holds `persons`.
std::vector<PersonGroup> person_groups(const Records& records, const Tensor& persons,
                                       std::int64_t chunk_size, std::int64_t lanes);

}  // namespace noisefloor
