// A folder in object storage, reached through the program rclone.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace knurl {

/// Whether it is s3://BUCKET/PATH, hdfs://HOST:PORT/PATH, or REMOTE:PATH with no such file in `folder`.
[[nodiscard]] bool is_store_address(const std::string& text, const std::filesystem::path& folder = ".");

/// Each function throws Error, with the address and what the store said. Names are relative to the address.
class ObjectStore {
 public:
  /// Only checks the address, and throws InputError.
  explicit ObjectStore(std::string address, std::function<bool()> should_stop = [] { return false; });

  /// Every object's size.
  [[nodiscard]] std::map<std::string, std::uintmax_t> list() const;
  /// All that is in the folder, in any order.
  void upload(const std::filesystem::path& folder) const;
  /// It leaves out those that have gone, and those that the folder has.
  void download(const std::vector<std::string>& names, const std::filesystem::path& folder) const;
  void remove(const std::vector<std::string>& names) const;

  /// The address names a file, a folder or a glob. Brings its copy in the cache up to date, once in each process, and
  /// returns the same name there. Throws InputError.
  [[nodiscard]] std::filesystem::path cached() const;

  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  std::string call(std::vector<std::string> words, const std::vector<std::string>& names = {}) const;

  std::string address_;
  /// As rclone spells it.
  std::string remote_;
  std::vector<std::string> flags_;
  std::function<bool()> should_stop_;
};

}  // namespace knurl
