#include "envs/remote/peer.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

namespace knurl::remote {
namespace {

/// As /proc/net/tcp and tcp6 write it: words of 32 bits in the machine's order. A client's socket may be of either
/// family.
std::array<std::string, 2> as_listed(const sockaddr_storage& end) {
  std::array<std::uint32_t, 4> words{0, 0, htonl(0xffff), 0};
  const auto& four = reinterpret_cast<const sockaddr_in&>(end);
  if (end.ss_family == AF_INET) words[3] = four.sin_addr.s_addr;
  if (end.ss_family == AF_INET6) {
    std::memcpy(words.data(), &reinterpret_cast<const sockaddr_in6&>(end).sin6_addr, sizeof words);
  }
  const std::string port = fmt::format("{:08X}:{:04X}", words[3], ntohs(four.sin_port));
  return {port, fmt::format("{:08X}{:08X}{:08X}{}", words[0], words[1], words[2], port)};
}

}  // namespace

bool is_own_user(int connection) {
  sockaddr_storage ours{};
  sockaddr_storage theirs{};
  socklen_t size = sizeof ours;
  if (connection < 0 || getsockname(connection, reinterpret_cast<sockaddr*>(&ours), &size) != 0) return false;
  if (ours.ss_family == AF_UNIX) {
    ucred peer{};
    size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
  }
  size = sizeof theirs;
  if (getpeername(connection, reinterpret_cast<sockaddr*>(&theirs), &size) != 0) return false;
  for (const std::size_t family : {0, 1}) {
    const std::string client = as_listed(theirs)[family];
    const std::string server = as_listed(ours)[family];
    std::ifstream table(family == 0 ? "/proc/net/tcp" : "/proc/net/tcp6");
    for (std::string line; std::getline(table, line);) {
      std::array<std::string, 10> cells;
      std::istringstream words(line);
      for (std::string& cell : cells) words >> cell;
      // A socket that its process has closed has no inode, and is listed as root's.
      if (cells[1] == client && cells[2] == server && cells[9] != "0") return cells[7] == std::to_string(geteuid());
    }
  }
  return false;
}

}  // namespace knurl::remote
