#include "engine/base/files.h"

#include <cerrno>
#include <cstdlib>
#include <random>

#include "engine/base/byte_stream.h"
#include "engine/base/system.h"

namespace noisefloor {

void check_is_file(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) refuse("there is no such file");
  if (error) refuse("it cannot be opened: {}", error.message());
  if (fs::is_directory(status)) refuse("it is a folder, where a file is expected");
  if (!fs::is_regular_file(status)) refuse("it is not a regular file");
}

void check_writable(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) error = platform::write_access_error(folder);
  if (error)
    refuse("{}: it cannot be used as a folder to write in: {}", folder.string(), error.message());
}

std::string read_file(const fs::path& path, std::int64_t limit, const Monitor& monitor) {
  check_is_file(path);
  const auto check_size = [&](auto bytes) {
    if (std::cmp_greater(bytes, limit)) refuse("it is past the limit of {} MB", limit >> 20);
  };
  check_size(fs::file_size(path));
  std::string content = open_file(path)->read(limit + 1, monitor);
  check_size(content.size());
  return content;
}

std::string read_start(const fs::path& path, std::int64_t bytes) {
  return open_file(path)->read(bytes);
}

void write_file(const fs::path& path, std::string_view content, const fs::path& destination) {
  const fs::path& replaced = destination.empty() ? path : destination;
  std::error_code error;
  std::error_code ignored;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  const fs::path partial = fmt::format("{}.{:x}.part", path.string(), std::random_device{}());
  if (std::FILE* file = error ? nullptr : platform::create_file(partial)) {
    if (const fs::file_status old = fs::status(replaced, ignored); fs::is_regular_file(old))
      fs::permissions(partial, old.permissions(), ignored);
    const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
                         std::fflush(file) == 0 && platform::sync_file(file);
    if (!written) error.assign(errno, std::generic_category());
    if (std::fclose(file) != 0 && !error) error.assign(errno, std::generic_category());
    if (!error) error = platform::move_durably(partial, path);
  } else if (!error) {
    error.assign(errno, std::generic_category());
  }
  if (!error) return;
  fs::remove(partial, ignored);
  throw std::runtime_error(
      fmt::format("{}: it cannot be written: {}", replaced.string(), error.message()));
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path user_folder(const char* variable, const fs::path& usual) {
  const fs::path chosen = environment_variable(variable);
  return (chosen.empty() ? platform::user_files(usual) : chosen) / "noisefloor";
}

fs::path library_folder() { return platform::own_library().parent_path(); }

fs::path resource_folder() {
  if (const char* chosen = std::getenv("NOISEFLOOR_RESOURCES")) return chosen;
  // The build tree is laid out like an installation, so one relative path serves both.
  return fs::weakly_canonical(library_folder() / NOISEFLOOR_RESOURCES_FROM_LIBRARY);
}

void use_bundled_files() {
  const fs::path root = library_folder().parent_path();
  const fs::path fonts = root / "share/noisefloor/fonts/fonts.conf";
  if (std::error_code ignored; !fs::exists(fonts, ignored)) return;
  const auto set = [](const char* variable, const fs::path& path) {
    platform::set_variable_if_unset(variable, path.string());
  };
  set("FONTCONFIG_FILE", fonts);
  set("XLOCALEDIR", "/usr/share/X11/locale");
  for (const char* variable : {"OPAL_PREFIX", "PMIX_PREFIX", "PRTE_PREFIX"}) set(variable, root);
  set("NOISEFLOOR_MPIRUN", root / "libexec/mpirun");
  set("OMPI_PRTERUN", root / "libexec/prterun");
}

}  // namespace noisefloor
