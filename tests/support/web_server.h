#pragma once

#include <atomic>
#include <map>
#include <thread>

#include <QtGlobal>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/base/files.h"

namespace noisefloor::testing {

/// Serves files on loopback, and is the mirror and the hub for downloads while it lives.
class WebServer {
 public:
  /// A file whose content is "stall" is promised, and never sent.
  /// `headers` are lines to send with a file.
  explicit WebServer(std::map<std::string, std::string> files,
                     std::map<std::string, std::string> headers = {})
      : files_(std::move(files)),
        headers_(std::move(headers)),
        socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* general = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (bind(socket_, general, size) != 0 || listen(socket_, 4) != 0 ||
        getsockname(socket_, general, &size) != 0)
      qFatal("No port on loopback.");
    qputenv("NOISEFLOOR_DATA_MIRROR", fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port)));
    qputenv("HF_ENDPOINT", qgetenv("NOISEFLOOR_DATA_MIRROR"));
    qunsetenv("HF_HUB_OFFLINE");
    qputenv("no_proxy", "127.0.0.1");
    thread_ = std::thread([this] {
      for (int client = accept(socket_, nullptr, nullptr); client >= 0;
           client = accept(socket_, nullptr, nullptr))
        answer(client);
    });
  }
  ~WebServer() {
    qputenv("HF_HUB_OFFLINE", "1");
    shutdown(socket_, SHUT_RDWR);
    thread_.join();
    close(socket_);
  }
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;

  /// Gets each request and the usual reply, and may change the reply. Set it before the first.
  std::function<void(const std::string&, std::string&)> tamper;
  std::atomic<int> requests = 0;
  std::atomic<int> requests_with_token = 0;

 private:
  void answer(int client) {
    std::string request(4096, '\0');
    if (recv(client, request.data(), request.size(), 0) > 0) ++requests;
    if (request.find("Authorization: Bearer secret") != std::string::npos) ++requests_with_token;
    const std::size_t start = request.find(' ') + 1;
    const std::string path = request.substr(start, request.find(' ', start) - start);
    const auto file = files_.find(path);
    const std::string content =
        file == files_.end() || request.starts_with("HEAD") ? "" : file->second;
    const bool stalls = content == "stall";
    std::string reply = file == files_.end()
                            ? "HTTP/1.0 404 Not Found\r\n\r\n"
                            : "HTTP/1.0 200 OK\r\n" + headers_[path] + "\r\n" + content;
    if (tamper) tamper(request, reply);
    send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
    if (stalls) recv(client, request.data(), 1, 0);
    close(client);
  }

  std::map<std::string, std::string> files_;
  std::map<std::string, std::string> headers_;
  int socket_;
  std::thread thread_;
};

}  // namespace noisefloor::testing
