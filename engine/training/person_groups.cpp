#include "engine/training/person_groups.h"

#include <algorithm>

namespace noisefloor {

std::vector<PersonGroup> person_groups(const Records& records, const Tensor& persons,
                                       std::int64_t chunk_size, std::int64_t lanes) {
  struct Person {
    std::int64_t place;
    std::int64_t first;
    std::int64_t rows;
    std::int64_t length = 0;
  };
  const Tensor numbers = persons.cpu().contiguous();
  const auto starts = elements<const std::int64_t>(records.starts);
  std::vector<Person> batch;
  batch.reserve(numbers.size(0));
  std::int64_t total = 0;
  for (const std::int64_t number : elements<const std::int64_t>(numbers)) {
    Person person{std::ssize(batch), starts[number], starts[number + 1] - starts[number]};
    if (records.lengths.defined())
      person.length = std::ranges::max(
          elements<const std::int64_t>(records.lengths).subspan(person.first, person.rows));
    total += person.rows;
    batch.push_back(person);
  }
  // Padding to the longest text costs more than unequal numbers of rows do.
  std::ranges::stable_sort(batch, std::greater(),
                           [](const Person& one) { return std::pair(one.length, one.rows); });

  // As in Lanes::for_chunks, each lane gets equally many chunks of about one size.
  const std::int64_t chunks = lanes * ((total + lanes * chunk_size - 1) / (lanes * chunk_size));
  std::vector<PersonGroup> groups;
  std::int64_t done = 0;
  for (std::int64_t open_chunk = -1; const Person& person : batch) {
    const bool is_large = person.rows > chunk_size;
    const std::int64_t chunk = (done + person.rows / 2) * chunks / total;
    if (is_large || chunk != open_chunk) groups.emplace_back();
    open_chunk = is_large ? -1 : chunk;
    PersonGroup& group = groups.back();
    group.places.push_back(person.place);
    for (std::int64_t i = 0; i < person.rows; ++i) group.rows.push_back(person.first + i);
    group.starts.push_back(std::ssize(group.rows));
    group.length = std::max(group.length, person.length);
    done += person.rows;
  }
  return groups;
}

}  // namespace noisefloor
