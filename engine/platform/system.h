#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <system_error>

// What standard C++ has no word for. posix/ and windows/ each define all of it.
namespace noisefloor::platform {

/// Makes a file to write bytes to. Null, with errno set, if it is there already or cannot be made.
std::FILE* create_file(const std::filesystem::path& path);

/// Waits until what has been flushed to `file` is on the disk. False, with errno set, if it fails.
bool sync_file(std::FILE* file);

/// Replaces `to` in one step, and waits until the new name is on the disk.
std::error_code move_durably(const std::filesystem::path& from, const std::filesystem::path& to);

/// Why this user cannot make files in `folder`, if that is so.
std::error_code lack_of_access(const std::filesystem::path& folder);

/// Whether the folder is on a drive that is shared over a network.
bool is_on_network(const std::filesystem::path& folder);

/// Makes a write past the user's limit of file size fail with an error, and not end the program.
void survive_file_size_limit();

std::filesystem::path home_folder();

/// Where the system keeps a user's files of a kind, which `usual` names as Linux does, from home.
std::filesystem::path user_files(const std::filesystem::path& usual);

/// The file that the engine was loaded from.
std::filesystem::path engine_library();

/// Loads a library for good, and finds a function in it. It throws with the system's reason.
void* load_function(const std::filesystem::path& library, const char* name);

/// Sets an environment variable, unless it is set.
void default_variable(const char* name, const std::string& value);

/// In bytes: the machine's memory, or a container's limit if that is less.
std::int64_t machine_memory();

/// Whether standard error is a terminal that takes UTF-8 and ANSI's control sequences.
bool has_terminal();

}  // namespace noisefloor::platform
