#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <system_error>

// Operating-system services that standard C++ lacks. posix/ and windows/ each define all of them.
namespace noisefloor::platform {

/// Makes a file to write bytes to. Null, with errno set, if it is there already or cannot be made.
/// A private file is closed to other users from the start, where the system has such modes.
std::FILE* create_file(const std::filesystem::path& path, bool is_private = false);

/// Waits until what has been flushed to `file` is on the disk. False, with errno set, if it fails.
bool sync_file(std::FILE* file);

/// Replaces `to` in one step, and waits until the new name is on the disk.
std::error_code move_durably(const std::filesystem::path& from, const std::filesystem::path& to);

/// The reason why this user cannot make files in `folder`, or no error if they can.
std::error_code write_access_error(const std::filesystem::path& folder);

/// Maps the first `bytes` of a file for reading. The file may then be renamed or deleted.
std::shared_ptr<void> map_file(const std::filesystem::path& path, std::size_t bytes,
                               std::error_code& error);

/// Makes a file with all its `bytes` reserved on the disk, and maps it for writing. The file is
/// deleted with the mapping, even if the process dies.
std::shared_ptr<void> map_new_file(const std::filesystem::path& path, std::size_t bytes,
                                   std::error_code& error);

/// A text that changes whenever the file is written or replaced. Empty if there is no such file.
std::string file_stamp(const std::filesystem::path& path);

/// Whether the folder is on a drive that is shared over a network.
bool is_on_network(const std::filesystem::path& folder);

/// Makes a write past the user's limit of file size fail with an error, and not end the program.
void ignore_file_size_signal();

std::filesystem::path home_folder();

/// The system's folder for one kind of user files. `usual` is that folder on Linux, relative to the
/// home folder, such as ".cache".
std::filesystem::path user_files(const std::filesystem::path& usual);

/// The file that the engine was loaded from.
std::filesystem::path own_library();

/// Loads a library, which is never unloaded, and finds a function in it. Throws if either fails.
void* load_function(const std::filesystem::path& library, const char* name);

/// Runs `work` while the C library takes this thread's text for UTF-8, whatever the locale is.
void with_utf8_locale(const std::function<void()>& work);

void set_variable_if_unset(const char* name, const std::string& value);

/// In bytes: the machine's memory, or a container's or the process's limit if that is less.
std::int64_t machine_memory();

/// Whether standard error is a terminal that takes UTF-8 and ANSI's control sequences.
bool has_terminal();

}  // namespace noisefloor::platform
