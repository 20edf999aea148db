#include "supervised/download/fetch.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <curl/curl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <set>

#include "core/files.hpp"

namespace knurl::supervised {
namespace {

namespace fs = std::filesystem;

/// The largest of the named data sets has 170 MB, so a download is held in memory until it is checked.
constexpr std::size_t most_bytes = 256 << 20;

std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* body) {
  auto& text = *static_cast<std::string*>(body);
  if (text.size() + count > most_bytes) return 0;
  text.append(bytes, count);
  return count;
}

int on_progress(void* context, curl_off_t total, curl_off_t done, curl_off_t /*to send*/, curl_off_t /*sent*/) {
  const auto& callbacks = *static_cast<const LoadCallbacks*>(context);
  if (done > 0) callbacks.progress(static_cast<double>(done), static_cast<double>(total));
  return callbacks.should_stop() ? 1 : 0;
}

/// The path that libcurl was built with is only there on the machine that built it.
const char* certificates_file() {
  if (const char* chosen = std::getenv("SSL_CERT_FILE"); chosen != nullptr && *chosen != 0) return chosen;
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (fs::exists(file)) return file;
  }
  return nullptr;
}

std::string get(const std::string& url, const LoadCallbacks& callbacks) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  std::string body;
  std::array<char, CURL_ERROR_SIZE> cause{};
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl.get(), option, value); };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  if (const char* file = certificates_file()) set(CURLOPT_CAINFO, file);
  if (const char* folder = std::getenv("SSL_CERT_DIR")) set(CURLOPT_CAPATH, folder);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 20L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, 60L);
  set(CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(most_bytes));
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_WRITEFUNCTION, on_bytes);
  set(CURLOPT_WRITEDATA, &body);
  set(CURLOPT_XFERINFOFUNCTION, on_progress);
  set(CURLOPT_XFERINFODATA, &callbacks);
  set(CURLOPT_NOPROGRESS, 0L);
  const CURLcode status = curl_easy_perform(curl.get());
  callbacks.throw_if_stopped();
  if (status != CURLE_OK) throw InputError(cause[0] != 0 ? cause.data() : curl_easy_strerror(status));
  return body;
}

void unpack(const Download& download, const std::string& bytes) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> tar(archive_read_new(), archive_read_free);
  archive_read_support_filter_gzip(tar.get());
  archive_read_support_format_tar(tar.get());
  archive_read_open_memory(tar.get(), bytes.data(), bytes.size());
  std::set<std::string> wanted(download.files.begin(), download.files.end());
  for (archive_entry* entry = nullptr; !wanted.empty() && archive_read_next_header(tar.get(), &entry) == ARCHIVE_OK;) {
    const std::string name = fs::path(archive_entry_pathname(entry)).filename().string();
    if (!wanted.contains(name)) continue;
    std::string contents(std::min(static_cast<std::size_t>(archive_entry_size(entry)), most_bytes), '\0');
    if (archive_read_data(tar.get(), contents.data(), contents.size()) != archive_entry_size(entry)) break;
    replace_file(download.folder / name, {contents});
    wanted.erase(name);
  }
  if (!wanted.empty()) throw InputError("it lacks " + *wanted.begin());
}

}  // namespace

void knurl_fetch(const Download& download, const LoadCallbacks& callbacks) {
  std::error_code failure;
  fs::create_directories(download.folder, failure);
  if (failure) throw InputError("cannot make the folder: " + failure.message());
  const std::string bytes = get(download.url, callbacks);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  if (const std::string found = fmt::format("{:02x}", fmt::join(digest, "")); found != download.sha256) {
    throw InputError(fmt::format("it has a wrong checksum: its SHA-256 is {}; expected {}", found, download.sha256));
  }
  download.url.ends_with(".tar.gz") ? unpack(download, bytes)
                                    : replace_file(download.folder / download.files.front(), {bytes});
}

}  // namespace knurl::supervised
