#include "envs/remote/keys.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <zmq.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <sstream>

#include "core/descriptor.hpp"
#include "core/files.hpp"
#include "knurl/core/error.hpp"

namespace knurl::remote {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t key_length = 40;
using KeyText = std::array<char, key_length + 1>;

void write_key(const fs::path& file, mode_t mode, std::string_view kind, const KeyText& key) {
  const std::string line = fmt::format("{} {}\n", kind, key.data());
  const Descriptor out(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (out && write(out.get(), line.data(), line.size()) == std::ssize(line)) return;
  const std::string cause = std::strerror(errno);
  if (out) fs::remove(file);
  throw InputError(fmt::format("{}: cannot write it: {}", file.string(), cause));
}

/// Each line is `KIND KEY`, and then anything. A message never shows a line, as it may hold a secret.
std::vector<std::string> read_keys(const fs::path& file, std::string_view kind) {
  std::string text = read_file(file, 1 << 20);
  if (text.starts_with("\ufeff")) text.erase(0, 3);
  std::istringstream lines(text);
  std::vector<std::string> keys;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::string found;
    std::string key;
    std::istringstream(line) >> found >> key;
    if (found.empty() || found.starts_with('#')) continue;
    std::array<std::uint8_t, 32> bytes{};
    if (found != kind || key.size() != key_length || zmq_z85_decode(bytes.data(), key.c_str()) == nullptr) {
      throw InputError(fmt::format("{}:{}: expected '{}' and a key, as `knurl env keys` writes in NAME.{}",
                                   file.string(), number, kind, kind == "secret" ? "key" : "pub"));
    }
    keys.push_back(key);
  }
  if (keys.empty()) throw InputError(fmt::format("{}: it holds no key", file.string()));
  return keys;
}

}  // namespace

KeyFiles write_new_keys(const fs::path& name) {
  KeyFiles files{fs::path(name) += ".key", fs::path(name) += ".pub"};
  KeyText public_key{};
  KeyText secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) throw Error("this ZeroMQ was built without CURVE");
  write_key(files.secret_key, 0600, "secret", secret_key);
  try {
    write_key(files.public_key, 0644, "public", public_key);
  } catch (const InputError&) {
    fs::remove(files.secret_key);
    throw;
  }
  return files;
}

std::string read_secret_key(const fs::path& file) { return read_keys(file, "secret").front(); }

std::vector<std::string> read_public_keys(const fs::path& file) { return read_keys(file, "public"); }

std::string public_key_of(const std::string& secret_key) {
  KeyText key{};
  if (zmq_curve_public(key.data(), secret_key.c_str()) != 0) throw Error("this ZeroMQ was built without CURVE");
  return key.data();
}

}  // namespace knurl::remote
