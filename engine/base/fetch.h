#pragma once

#include <map>

#include "engine/base/files.h"

namespace noisefloor {

struct Request {
  std::string address;        ///< http or https.
  std::string token;          ///< A bearer token. It is never sent to the host of a redirection.
  long timeout_seconds = 60;  ///< How long the transfer may stall before it fails.
};

/// Is called at least once a second with the number of bytes so far. It cancels by throwing.
using FetchProgress = std::function<void(std::int64_t)>;

/// The server's name is not known, or it does not answer.
class Unreachable : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Both functions try again, up to five times, after a broken connection or a status that says "not
// now". They wait for as long as Retry-After says, or else for longer each time.

/// Downloads to `target`, going on from what it holds already. Fails past `most_bytes`.
void fetch(const Request& request, const fs::path& target, std::int64_t most_bytes,
           const FetchProgress& progress);

struct Reply {
  long status = 0;
  /// Names are in lower case. Of a redirection, only the headers that start with "x-" are kept.
  std::map<std::string, std::string> headers;
};

/// Sends a HEAD request. An HTTP error status is returned in the reply, not thrown.
Reply fetch_headers(const Request& request, const FetchProgress& progress);

}  // namespace noisefloor
