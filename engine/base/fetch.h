#pragma once

#include <map>

#include "engine/base/files.h"

namespace noisefloor {

struct Request {
  std::string address;  ///< http or https.
  std::string token;    ///< Sent as a bearer's, and never to a host that a redirection leads to.
  long patience_seconds = 60;  ///< How long nothing may come.
};

/// Hears the bytes so far at least once a second, and cancels by throwing.
using FetchProgress = std::function<void(std::int64_t)>;

/// Saves what is served, and gives up past `most_bytes`.
void fetch(const Request& request, const fs::path& target, std::int64_t most_bytes,
           const FetchProgress& progress);

struct Reply {
  long status = 0;
  /// By their names in lower case, with those that start with "x-" from along a redirection.
  std::map<std::string, std::string> headers;
};

/// Asks for the headers alone. An error's status is a reply like any other.
Reply fetch_headers(const Request& request, const FetchProgress& progress);

}  // namespace noisefloor
