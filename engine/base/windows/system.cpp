#include "engine/base/system.h"

#include <cstdlib>
#include <random>

#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>
#include <windows.h>

#include "engine/base/files.h"

namespace noisefloor::platform {
namespace {

std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

constexpr DWORD shared_with_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Closes `file`, which the view keeps open. Mapping past a file's end reserves the disk for it.
std::shared_ptr<void> map_handle(HANDLE file, std::uint64_t bytes, bool writes,
                                 std::error_code& error) {
  HANDLE mapping =
      file == INVALID_HANDLE_VALUE
          ? nullptr
          : CreateFileMappingW(file, nullptr, writes ? PAGE_READWRITE : PAGE_READONLY,
                               static_cast<DWORD>(bytes >> 32), static_cast<DWORD>(bytes), nullptr);
  void* view = mapping == nullptr
                   ? nullptr
                   : MapViewOfFile(mapping, writes ? FILE_MAP_WRITE : FILE_MAP_READ, 0, 0, bytes);
  error = view == nullptr ? last_error() : std::error_code();
  if (mapping != nullptr) CloseHandle(mapping);
  if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
  if (error) return nullptr;
  return {view, [](void* start) { UnmapViewOfFile(start); }};
}

}  // namespace

std::FILE* create_file(const fs::path& path, bool /*is_private*/) {
  const int handle = _wopen(path.c_str(), _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY | _O_NOINHERIT,
                            _S_IREAD | _S_IWRITE);
  return handle < 0 ? nullptr : _fdopen(handle, "wb");
}

bool sync_file(std::FILE* file) { return _commit(_fileno(file)) == 0; }

std::error_code move_durably(const fs::path& from, const fs::path& to) {
  const bool moved =
      MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH);
  return moved ? std::error_code() : last_error();
}

std::error_code write_access_error(const fs::path& folder) {
  // _waccess does not read a folder's access list, so this tries to make a file.
  const fs::path trial = folder / fmt::format("{:x}.part", std::random_device{}());
  HANDLE file = CreateFileW(trial.c_str(), GENERIC_WRITE, 0, nullptr, CREATE_NEW,
                            FILE_FLAG_DELETE_ON_CLOSE, nullptr);
  if (file == INVALID_HANDLE_VALUE) return last_error();
  CloseHandle(file);
  return {};
}

std::shared_ptr<void> map_file(const fs::path& path, std::size_t bytes, std::error_code& error) {
  return map_handle(
      CreateFileW(path.c_str(), GENERIC_READ, shared_with_all, nullptr, OPEN_EXISTING, 0, nullptr),
      bytes, false, error);
}

std::shared_ptr<void> map_new_file(const fs::path& path, std::size_t bytes,
                                   std::error_code& error) {
  return map_handle(CreateFileW(path.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, CREATE_NEW,
                                FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, nullptr),
                    bytes, true, error);
}

std::string file_stamp(const fs::path& path) {
  HANDLE file = CreateFileW(path.c_str(), 0, shared_with_all, nullptr, OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return {};
  FILE_BASIC_INFO times{};
  LARGE_INTEGER size{};
  const bool is_known = GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times) &&
                        GetFileSizeEx(file, &size);
  CloseHandle(file);
  return is_known ? fmt::format("{} {} {}", size.QuadPart, times.LastWriteTime.QuadPart,
                                times.ChangeTime.QuadPart)
                  : "";
}

bool is_on_network(const fs::path& folder) {
  std::wstring root(1 << 15, 0);
  return GetVolumePathNameW(folder.c_str(), root.data(), static_cast<DWORD>(root.size())) &&
         GetDriveTypeW(root.c_str()) == DRIVE_REMOTE;
}

void ignore_file_size_signal() {}

fs::path home_folder() { return environment_variable("USERPROFILE"); }

fs::path user_files(const fs::path& /*usual*/) { return environment_variable("LOCALAPPDATA"); }

fs::path own_library() {
  HMODULE library = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      reinterpret_cast<LPCWSTR>(&own_library), &library);
  std::wstring name(1 << 15, 0);
  name.resize(GetModuleFileNameW(library, name.data(), static_cast<DWORD>(name.size())));
  return name;
}

void* load_function(const fs::path& library, const char* name) {
  HMODULE loaded = LoadLibraryW(library.c_str());
  FARPROC function = loaded == nullptr ? nullptr : GetProcAddress(loaded, name);
  if (function == nullptr) {
    const std::error_code error = last_error();
    throw std::system_error(error, library.string() + " could not be loaded");
  }
  return reinterpret_cast<void*>(function);
}

// The programs' manifest makes UTF-8 their code page.
void with_utf8_locale(const std::function<void()>& work) { work(); }

void set_variable_if_unset(const char* name, const std::string& value) {
  if (std::getenv(name) == nullptr) _putenv_s(name, value.c_str());
}

std::int64_t machine_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return static_cast<std::int64_t>(status.ullTotalPhys);
}

bool has_terminal() {
  HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(console, &mode) && SetConsoleOutputCP(CP_UTF8) &&
         SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

}  // namespace noisefloor::platform
