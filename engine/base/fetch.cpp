#include "engine/base/fetch.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>
#include <thread>

#include <curl/curl.h>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

struct Transfer {
  std::ofstream file;
  std::int64_t most_bytes;
  const FetchProgress& progress;
  std::int64_t bytes = 0;
  std::exception_ptr failure;  ///< An exception must not pass through libcurl's C frames.
  Reply reply;
  curl_off_t retry_after = 0;  ///< In seconds.
  std::array<char, CURL_ERROR_SIZE> reason{};
};

std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* state) {
  auto& transfer = *static_cast<Transfer*>(state);
  transfer.bytes += static_cast<std::int64_t>(count);
  return transfer.bytes <= transfer.most_bytes &&
                 transfer.file.write(bytes, static_cast<std::streamsize>(count))
             ? count
             : 0;
}

int on_progress(void* state, curl_off_t /*total*/, curl_off_t /*done*/, curl_off_t /*to_send*/,
                curl_off_t /*sent*/) {
  auto& transfer = *static_cast<Transfer*>(state);
  try {
    transfer.progress(transfer.bytes);
    return 0;
  } catch (...) {
    transfer.failure = std::current_exception();
    return 1;
  }
}

std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t count, void* state) {
  const std::string_view line(bytes, count);
  auto& headers = static_cast<Transfer*>(state)->reply.headers;
  if (line.starts_with("HTTP/"))
    std::erase_if(headers, [](const auto& one) { return !one.first.starts_with("x-"); });
  if (const std::size_t colon = line.find(':'); colon != std::string_view::npos)
    headers[lower_case(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
  return count;
}

CURLcode perform_once(const Request& request, bool with_body, Transfer& transfer) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> owner(curl_easy_init(),
                                                                  &curl_easy_cleanup);
  CURL* curl = owner.get();
  if (curl == nullptr) throw std::bad_alloc();
  curl_easy_setopt(curl, CURLOPT_URL, request.address.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "noisefloor/" NOISEFLOOR_VERSION);
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 5L);
  curl_easy_setopt(curl, with_body ? CURLOPT_FAILONERROR : CURLOPT_NOBODY, 1L);
  curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, curl_off_t{transfer.bytes});
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 30L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 100L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer.reason.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &on_bytes);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, &on_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, &on_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (!request.token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }
  // Finds the CA certificates. libcurl reads none of these variables itself, and in an installed
  // copy the path that it was built with no longer exists.
  for (const std::string& bundle :
       {environment_variable("REQUESTS_CA_BUNDLE"), environment_variable("CURL_CA_BUNDLE"),
        environment_variable("SSL_CERT_FILE"), std::string("/etc/ssl/certs/ca-certificates.crt"),
        std::string("/etc/pki/tls/certs/ca-bundle.crt")}) {
    if (std::error_code ignored; !fs::is_regular_file(bundle, ignored)) continue;
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle.c_str());
    break;
  }
  const CURLcode status = curl_easy_perform(curl);
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer.reply.status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &transfer.retry_after);
  return status;
}

/// Returns whether the transfer succeeded. `target` is empty for a HEAD request.
bool perform(const Request& request, const fs::path& target, Transfer& transfer) {
  constexpr int most_failures = 5;
  constexpr int longest_wait = 600;
  std::int64_t furthest = transfer.bytes;
  for (int failures = 1;; ++failures) {
    const CURLcode code = perform_once(request, !target.empty(), transfer);
    const long status = transfer.reply.status;
    if (transfer.bytes > 0 && (code == CURLE_RANGE_ERROR || status == 416)) {
      // The server cannot go on from there.
      transfer.file = std::ofstream(target, std::ios::binary);
      transfer.bytes = 0;
      --failures;
      continue;
    }
    const bool is_offline = code == CURLE_COULDNT_RESOLVE_HOST ||
                            code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_COULDNT_CONNECT ||
                            (code == CURLE_OPERATION_TIMEDOUT && status == 0);
    const bool may_pass =
        is_offline || status == 408 || status == 429 || status == 500 ||
        (status >= 502 && status <= 504) ||
        std::ranges::count(
            std::array{CURLE_PARTIAL_FILE, CURLE_OPERATION_TIMEDOUT, CURLE_GOT_NOTHING,
                       CURLE_RECV_ERROR, CURLE_SEND_ERROR, CURLE_HTTP2, CURLE_HTTP2_STREAM},
            code) > 0;
    if (!may_pass) return code == CURLE_OK;
    if (transfer.bytes > furthest) failures = 1;
    furthest = std::max(furthest, transfer.bytes);
    if (is_offline && failures >= 2)
      throw Unreachable(
          fmt::format("{} could not be reached: {}", request.address, transfer.reason.data()));
    if (status == 429 && (failures > most_failures || transfer.retry_after > longest_wait)) {
      throw std::runtime_error(fmt::format(
          "{} has had too many requests; try again in {}", request.address,
          transfer.retry_after > 0 ? counted(transfer.retry_after / 60 + 1, "minute") : "a while"));
    }
    if (failures > most_failures || transfer.retry_after > longest_wait) return code == CURLE_OK;
    for (auto tenths = std::max<std::int64_t>(10 * transfer.retry_after, 1 << failures); tenths > 0;
         --tenths) {
      transfer.progress(transfer.bytes);
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

}  // namespace

void fetch(const Request& request, const fs::path& target, std::int64_t most_bytes,
           const FetchProgress& progress) {
  Transfer transfer{std::ofstream(target, std::ios::binary | std::ios::app), most_bytes, progress};
  if (transfer.file) transfer.bytes = static_cast<std::int64_t>(fs::file_size(target));
  const bool is_whole = perform(request, target, transfer);
  transfer.file.close();
  if (is_whole && transfer.file) return;
  throw std::runtime_error(
      fmt::format("{} could not be downloaded: {}", request.address,
                  transfer.bytes > most_bytes ? "it is larger than it should be"
                  : !transfer.file ? "it cannot be written in " + target.parent_path().string()
                                   : transfer.reason.data()));
}

Reply fetch_headers(const Request& request, const FetchProgress& progress) {
  Transfer transfer{{}, 0, progress};
  if (perform(request, {}, transfer)) return transfer.reply;
  throw std::runtime_error(
      fmt::format("{} could not be reached: {}", request.address, transfer.reason.data()));
}

}  // namespace noisefloor
