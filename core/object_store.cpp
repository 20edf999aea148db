#include "core/object_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <set>
#include <sstream>

#include "core/child.hpp"
#include "core/files.hpp"
#include "core/random.hpp"
#include "core/words.hpp"

namespace knurl {
namespace {

constexpr int folder_not_found = 3;

bool is_name_of_host(std::string_view text, std::string_view others) {
  return !text.empty() && std::isalnum(static_cast<unsigned char>(text.front())) != 0 &&
         std::ranges::all_of(text, [&](unsigned char letter) {
           return std::isalnum(letter) != 0 || others.find(static_cast<char>(letter)) != std::string_view::npos;
         });
}

std::string first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != 0) return value;
  }
  return "";
}

}  // namespace

bool is_store_address(const std::string& text, const std::filesystem::path& folder) {
  if (text.starts_with("s3://") || text.starts_with("hdfs://")) return true;
  const std::size_t colon = text.find(':');
  std::error_code missing;
  return colon != std::string::npos && is_name_of_host(text.substr(0, colon), "_.-") &&
         text.compare(colon, 3, "://") != 0 && !exists(folder / text.substr(0, text.find('/')), missing);
}

ObjectStore::ObjectStore(std::string address, std::function<bool()> should_stop)
    : address_(std::move(address)), should_stop_(std::move(should_stop)) {
  while (address_.ends_with('/')) address_.pop_back();
  const std::size_t scheme = address_.find("://");
  const std::string rest = scheme != std::string::npos ? address_.substr(scheme + 3) : "";
  const std::string host = rest.substr(0, rest.find('/'));
  if (address_.starts_with("s3://") && is_name_of_host(host, "_.-")) {
    const std::string endpoint = first_variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
    const std::string region = first_variable({"AWS_REGION", "AWS_DEFAULT_REGION"});
    remote_ = ":s3:" + rest;
    // A misspelled bucket is then an error, and not a new bucket.
    flags_ = {"--s3-env-auth", "--s3-no-check-bucket", endpoint.empty() ? "--s3-provider=AWS" : "--s3-provider=Other"};
    if (!endpoint.empty()) flags_.push_back("--s3-endpoint=" + endpoint);
    if (!region.empty()) flags_.push_back("--s3-region=" + region);
  } else if (address_.starts_with("hdfs://") && is_name_of_host(host, "_.-:")) {
    remote_ = ":hdfs:" + rest.substr(host.size());
    flags_ = {"--hdfs-namenode=" + host};
  } else if (scheme == std::string::npos && is_store_address(address_, "/dev/null")) {
    remote_ = address_;
  } else {
    // It is not repeated, as it may hold a key.
    throw InputError(
        "expected s3://BUCKET/PATH, hdfs://HOST:PORT/PATH or an rclone REMOTE:PATH, with no credentials in it");
  }
}

std::string ObjectStore::call(std::vector<std::string> words, const std::vector<std::string>& names) const {
  const bool lists = words.front() == "lsf";
  words.insert(words.begin(), "rclone");
  words.insert(words.end(), flags_.begin(), flags_.end());
  // Knurl tries again by itself, with what is newest by then.
  words.insert(words.end(), {"--log-level=ERROR", "--retries=1", "--low-level-retries=2", "--contimeout=10s",
                             "--timeout=60s", "--ask-password=false"});
  if (!names.empty()) words.insert(words.end(), {"--files-from-raw=-", "--no-traverse"});
  const auto [end, printed] = run_to_end(words, fmt::format("{}\n", fmt::join(names, "\n")), should_stop_);
  if (end.status == 0) return printed;
  if (end.status == Child::not_found) {
    throw InputError(address_ + ": rclone is not on the PATH; install it from conda-forge or your distribution");
  }
  if (lists && end.status == folder_not_found) return "";
  throw Error(fmt::format("{}: rclone {}: {:.600}", address_, end.words, printed.substr(0, printed.find('\n'))));
}

std::map<std::string, std::uintmax_t> ObjectStore::list() const {
  std::istringstream lines(call({"lsf", remote_, "--recursive", "--files-only", "--format=sp", "--separator= "}));
  std::map<std::string, std::uintmax_t> sizes;
  std::string name;
  for (std::uintmax_t size = 0; std::getline((lines >> size).ignore(), name);) sizes[name] = size;
  return sizes;
}

void ObjectStore::upload(const std::filesystem::path& folder) const {
  call({"copy", absolute(folder), remote_, "--no-check-dest"});
}

void ObjectStore::download(const std::vector<std::string>& names, const std::filesystem::path& folder) const {
  if (!names.empty()) call({"copy", remote_, absolute(folder), "--ignore-existing"}, names);
}

void ObjectStore::remove(const std::vector<std::string>& names) const {
  if (!names.empty()) call({"delete", remote_}, names);
}

std::filesystem::path ObjectStore::cached() const try {
  const std::size_t split = remote_.find_last_of("/:", remote_.find_first_of("*?["));
  const std::string parent = remote_.substr(0, split + 1);
  const std::string name = remote_.substr(split + 1);
  const std::filesystem::path folder =
      cache_folder() / fmt::format("stores/{:016x}", stable_hash(fmt::format("{} {}", remote_, flags_)));

  static std::mutex mutex;
  static std::set<std::filesystem::path> fetched;
  const std::scoped_lock lock(mutex);
  if (fetched.contains(folder)) return folder / name;
  create_directories(folder);
  permissions(folder, for_owner);
  // A sweep's runs all ask at once.
  const Descriptor turn(open((folder.string() + ".lock").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  flock(turn.get(), LOCK_EX);
  const std::string rule =
      "--include=/" + replaced(replaced(replaced(name, "\\", R"(\\)"), "{", R"(\{)"), "}", R"(\})");
  call({"sync", parent, folder, rule, rule + "/**"});
  if (is_empty(folder)) throw Error(address_ + ": the store has nothing there");
  fetched.insert(folder);
  return folder / name;
} catch (const Error& error) {
  throw InputError(error.what());
}

}  // namespace knurl
