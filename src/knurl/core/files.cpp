#include "knurl/core/files.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

namespace knurl {

namespace fs = std::filesystem;

std::string read_file(const fs::path& file, std::size_t most_bytes) {
  std::ifstream in(file, std::ios::binary);
  std::string bytes;
  for (std::array<char, 1 << 14> chunk{}; in;) {
    in.read(chunk.data(), chunk.size());
    bytes.append(chunk.data(), static_cast<std::size_t>(in.gcount()));
    if (bytes.size() > most_bytes) {
      throw InputError(fmt::format("{}: it is larger than the limit of {} bytes", file.string(), most_bytes));
    }
  }
  if (!in.eof()) throw InputError(fmt::format("{}: cannot read it: {}", file.string(), std::strerror(errno)));
  return bytes;
}

void replace_file(const fs::path& file, std::initializer_list<std::string_view> pieces) {
  const fs::path partial = partial_name(file);
  std::ofstream out(partial, std::ios::binary);
  for (const std::string_view piece : pieces) out << piece;
  out.close();
  if (out && std::rename(partial.c_str(), file.c_str()) == 0) return;
  const int cause = errno;
  std::remove(partial.c_str());
  errno = cause;
  throw write_failure(file);
}

fs::path partial_name(fs::path file) { return file += ".partial"; }

Error write_failure(const fs::path& file) {
  return Error{fmt::format("{}: cannot write it: {}", file.string(), std::strerror(errno))};
}

}  // namespace knurl
