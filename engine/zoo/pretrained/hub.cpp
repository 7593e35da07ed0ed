#include "engine/zoo/pretrained/hub.h"

#include <algorithm>
#include <cctype>
#include <random>
#include <thread>

#include "engine/base/checksum.h"
#include "engine/base/file_lock.h"
#include "engine/base/system.h"
#include "engine/base/text.h"

namespace noisefloor::pretrained {
namespace {

/// A file that the hub keeps in git itself is smaller than this.
constexpr std::int64_t most_git_bytes = 64 << 20;

fs::path variable_or(const char* variable, const fs::path& usual) {
  const std::string value = environment_variable(variable);
  if (value.starts_with("~/")) return platform::home_folder() / value.substr(2);
  return value.empty() ? usual : fs::path(value);
}

fs::path hub_home() {
  // The hub's clients use ~/.cache on every system.
  const fs::path caches = variable_or("XDG_CACHE_HOME", platform::home_folder() / ".cache");
  return variable_or("HF_HOME", caches / "huggingface");
}

bool is_on(const char* variable) {
  const std::string value = lower_case(environment_variable(variable));
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

/// Empty if there is no such file.
std::string line_in(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored)
             ? std::string(trimmed(in_file(path, [&] { return read_start(path, 4096); })))
             : "";
}

std::string token() {
  if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  const std::string given(trimmed(environment_variable("HF_TOKEN")));
  return given.empty() ? line_in(variable_or("HF_TOKEN_PATH", hub_home() / "token")) : given;
}

/// A branch, a tag or a commit. It may have slashes, as in refs/pr/3.
bool is_revision(const std::string& text) {
  return text.size() <= 200 && !text.empty() &&
         std::ranges::all_of(fs::path(text),
                             [](const fs::path& part) { return is_plain_name(part.string()); });
}

bool is_hash(std::string_view text, std::size_t digits) {
  return text.size() == digits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// For a large file the hub redirects, and gives its size and checksum in the `linked` headers.
std::string header(const Reply& reply, const char* linked, const char* plain) {
  auto found = reply.headers.find(linked);
  if (found == reply.headers.end()) found = reply.headers.find(plain);
  std::string value = found == reply.headers.end() ? "" : found->second;
  if (value.starts_with("W/")) value.erase(0, 2);
  std::erase(value, '"');
  return value;
}

/// A large file's checksum is a SHA-256, and a small file's is its name in git.
bool has_checksum(const fs::path& path, const std::string& checksum, const Monitor& monitor) {
  try {
    return checksum == (checksum.size() == 64 ? file_sha256(path, false, monitor)
                                              : git_blob_name(read_file(path, most_git_bytes)));
  } catch (const InputError&) {
    return false;
  }
}

void link_to_blob(const fs::path& blob, const fs::path& link) {
  std::error_code error;
  if (fs::equivalent(blob, link, error)) return;
  check_writable(link.parent_path());
  const fs::path fresh = link.parent_path() / fmt::format(".{:x}.part", std::random_device{}());
  fs::create_symlink(blob.lexically_relative(link.parent_path()), fresh, error);
  if (error) fs::copy_file(blob, fresh);
  fs::rename(fresh, link);
}

}  // namespace

bool is_plain_name(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !text.empty() && text.size() <= 96 && text[0] != '.' &&
         std::ranges::all_of(text, is_plain);
}

HubModel::HubModel(const std::string& wanted) {
  const std::size_t at = wanted.find('@');
  name_ = wanted.substr(0, at);
  revision_ = at == std::string::npos ? "main" : wanted.substr(at + 1);
  const std::size_t slash = name_.find('/');
  if (!is_plain_name(name_.substr(0, slash)) || !is_plain_name(name_.substr(slash + 1)) ||
      !is_revision(revision_)) {
    refuse_key("model.pretrained",
               "{} is neither a folder nor a name such as distilbert/distilbert-base-uncased",
               in_quotes(wanted));
  }
  std::string flat = name_;
  if (slash != std::string::npos) flat.replace(slash, 1, "--");
  root_ = fs::absolute(variable_or("HF_HUB_CACHE",
                                   variable_or("HUGGINGFACE_HUB_CACHE", hub_home() / "hub"))) /
          ("models--" + flat);
  commit_ = is_hash(revision_, 40) ? revision_ : line_in(root_ / "refs" / revision_);
  if (!is_hash(commit_, 40)) commit_.clear();
}

bool HubModel::is_cached(const std::string& file) const {
  std::error_code ignored;
  return !commit_.empty() && (fs::exists(folder() / file, ignored) ||
                              fs::exists(root_ / ".no_exist" / commit_ / file, ignored));
}

Request HubModel::request(const std::string& file, const char* timeout_variable) const {
  std::string endpoint = variable_or("HF_ENDPOINT", "https://huggingface.co").string();
  if (endpoint.ends_with('/')) endpoint.pop_back();
  const double wanted = parse_number(environment_variable(timeout_variable)).value_or(0);
  std::string revision;
  for (const char c : is_resolved_ ? commit_ : revision_)
    revision += c == '/' ? "%2F" : std::string(1, c);
  return {fmt::format("{}/{}/resolve/{}/{}", endpoint, name_, revision, file), token(),
          wanted > 60 ? static_cast<long>(std::min(wanted, 32'000.0)) : 60};
}

void HubModel::refuse_access(const Reply& reply, const std::string& file) const {
  const std::string cause = header(reply, "x-error-code", "x-error-code");
  if (cause == "GatedRepo" || reply.status == 403) {
    refuse_key("model.pretrained", "{} is gated. Accept its terms on its page on the hub, {}",
               name_,
               token().empty() ? "and set HF_TOKEN to a token of that account"
                               : "with the account that HF_TOKEN belongs to");
  }
  if (cause == "RevisionNotFound")
    refuse_key("model.pretrained", "{} has no revision {}", name_, in_quotes(revision_));
  if (cause == "EntryNotFound") refuse_key("model.pretrained", "{} has no {}", name_, file);
  refuse_key("model.pretrained",
             "{} is not a folder, and the hub has no such model. Check the spelling; a private one "
             "needs HF_TOKEN",
             in_quotes(revision_ == "main" ? name_ : name_ + '@' + revision_));
}

bool HubModel::download(const std::string& file, const Monitor& monitor) try {
  if (is_on("HF_HUB_OFFLINE"))
    refuse_key("model.pretrained", "{} is not on this machine, and HF_HUB_OFFLINE is set", name_);
  const Request lookup = request(file, "HF_HUB_ETAG_TIMEOUT");
  const Reply reply =
      fetch_headers(lookup, [&](std::int64_t) { monitor("Asking for " + file, 0); });
  if (reply.status == 404 && is_resolved_) {
    write_file(root_ / ".no_exist" / commit_ / file, "");
    return false;
  }
  if (reply.status == 401 || reply.status == 403 || reply.status == 404) refuse_access(reply, file);
  const std::string checksum = header(reply, "x-linked-etag", "etag");
  if (!std::exchange(is_resolved_, true)) commit_ = header(reply, "x-repo-commit", "x-repo-commit");
  if (reply.status != 200)
    throw std::runtime_error(
        fmt::format("{} answered with status {}", lookup.address, reply.status));
  if (!is_hash(commit_, 40) || !(is_hash(checksum, 40) || is_hash(checksum, 64)))
    throw std::runtime_error(fmt::format(
        "{} came without a revision and a checksum, so it was not taken", lookup.address));

  const fs::path blob = root_ / "blobs" / checksum;
  if (!has_checksum(blob, checksum, monitor))
    download_blob(file, blob,
                  parse_number(header(reply, "x-linked-size", "content-length")).value_or(0),
                  monitor);
  link_to_blob(blob, folder() / file);
  return true;
} catch (const Unreachable& error) {
  throw Unreachable(
      fmt::format("{} is not on this machine, and the hub does not answer. Check the connection, "
                  "or give a folder with the model's files. ({})",
                  name_, error.what()));
}

void HubModel::download_blob(const std::string& file, const fs::path& blob, double bytes,
                             const Monitor& monitor) const {
  check_writable(blob.parent_path());
  const Request wanted = request(file, "HF_HUB_DOWNLOAD_TIMEOUT");
  if (bytes > static_cast<double>(max_file_bytes))
    refuse_key("model.pretrained", "{} of {} is past the limit of {} MB", file, name_,
               max_file_bytes >> 20);
  const std::string activity = bytes > 1e6
                                   ? fmt::format("Downloading {} ({:.0f} MB)", file, bytes / 1e6)
                                   : "Downloading " + file;
  // The hub's own clients use the same lock and the same name for a part of a file.
  const fs::path lock_file =
      root_.parent_path() / ".locks" / root_.filename() / (blob.filename().string() + ".lock");
  check_writable(lock_file.parent_path());
  std::optional<FileLock> lock;
  while (!lock.emplace(lock_file, false).owns_lock()) {
    monitor("Waiting for another download of " + file, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  const std::string checksum = blob.filename().string();
  const fs::path partial = blob.string() + ".incomplete";
  // What an earlier download left may be damaged, so a failed checksum gets one fresh start.
  for (bool may_repeat = fs::exists(partial); !has_checksum(blob, checksum, monitor);
       may_repeat = false) {
    fetch(wanted, partial, bytes > 0 ? static_cast<std::int64_t>(bytes) : max_file_bytes,
          [&](std::int64_t done) {
            monitor(activity, bytes > 0 ? std::min(static_cast<double>(done) / bytes, 1.0) : 0);
          });
    if (has_checksum(partial, checksum, monitor)) return fs::rename(partial, blob);
    fs::remove(partial);
    if (!may_repeat)
      throw std::runtime_error(
          fmt::format("{} has the wrong checksum, so it was not kept", wanted.address));
  }
}

void HubModel::save_ref() const {
  if (revision_ != commit_) write_file(root_ / "refs" / revision_, commit_);
}

}  // namespace noisefloor::pretrained
