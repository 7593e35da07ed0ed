// noisefloor-read: turns the formats that need a large library into cells for the engine, which
// starts it. It is not for users to run.

#include <iostream>

#include <sys/resource.h>

#include "app/read/cell_writer.h"
#include "engine/base/system.h"

namespace noisefloor::helper {
namespace {

Request read_request() {
  Request request;
  std::getline(std::getline(std::cin, request.format), request.encoding);
  for (std::string line; std::getline(std::cin, line) && !line.empty();) {
    std::string path;
    for (std::size_t i = 1; i < line.size(); i += 2)
      path += static_cast<char>(std::stoi(line.substr(i, 2), nullptr, 16));
    request.files.emplace_back(path);
  }
  if (request.files.size() < 2) refuse("it has no files of data");
  request.folder = request.files[0];
  request.files.erase(request.files.begin());
  return request;
}

/// A header that lies must not take all the memory, and a crash must not leave records in a core
/// dump.
void limit_resources([[maybe_unused]] std::int64_t file_bytes) {
  const rlimit no_dump{0, 0};
  setrlimit(RLIMIT_CORE, &no_dump);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  const auto bytes = static_cast<rlim_t>(
      std::min((std::int64_t{3} << 30) + 20 * file_bytes, platform::machine_memory()));
  const rlimit memory{bytes, bytes};
  setrlimit(RLIMIT_DATA, &memory);
#endif
}

void run() {
  const Request request = read_request();
  std::int64_t bytes = 0;
  for (const fs::path& file : request.files)
    bytes += static_cast<std::int64_t>(fs::file_size(file));
  limit_resources(bytes);
  CellWriter out(bytes);
  void (*read)(const Request&, CellWriter&) = nullptr;
  [[maybe_unused]] const bool is_arrows = request.format == "Parquet" || request.format == "Arrow";
#ifdef NOISEFLOOR_HAS_ARROW
  if (is_arrows) read = &read_with_arrow;
#endif
#ifdef NOISEFLOOR_HAS_READSTAT
  if (!is_arrows) read = &read_with_readstat;
#endif
  if (read == nullptr)
    refuse("it is {} data, which this build of Noisefloor does not read; save it as CSV",
           request.format);
  read(request, out);
  out.finish();
}

}  // namespace
}  // namespace noisefloor::helper

int main() {
  using noisefloor::helper::CellWriter;
  try {
    noisefloor::helper::run();
  } catch (const std::bad_alloc&) {
    CellWriter::fail("it is damaged, or takes too much memory");
  } catch (const std::exception& error) {
    CellWriter::fail(error.what());
  }
}
