#include "runners/store/tensorboard/event_file.hpp"

#include <chrono>

#include "core/files.hpp"
#include "core/parts.hpp"
#include "runners/store/run_folder.hpp"
#include "supervised/readers/crc32c.hpp"

namespace knurl::tensorboard {
namespace {

namespace fs = std::filesystem;

fs::path encoder_library() { return parts_folder() / "tensorboard.so"; }

std::string bytes_of(auto number) { return {reinterpret_cast<const char*>(&number), sizeof number}; }
std::string with_checksum(const std::string& bytes) { return bytes + bytes_of(supervised::masked_crc32c(bytes)); }

}  // namespace

bool can_write_events() { return exists(encoder_library()); }

std::int64_t cut_back(const fs::path& run, const EventsMark& mark) {
  std::int64_t newest = mark.file;
  for (const auto& [number, file] : events_files(run)) {
    newest = std::max(newest, number);
    // A later file is emptied, not removed, as a viewer that was reading it would never move on.
    const std::uintmax_t kept = number > mark.file ? 0 : mark.bytes;
    if (number >= mark.file && file_size(file) > kept) resize_file(file, kept);
  }
  return newest + 1;
}

EventFile::EventFile(const fs::path& run, std::int64_t number, std::int64_t first_step)
    : encode_(load_part<std::remove_pointer_t<decltype(encode_)>>(encoder_library(), "knurl_encode_event")),
      path_(events_file(run, number)),
      out_(path_, std::ios::binary),
      mark_{number} {
  write({Event::Kind::version});
  // In the first file too, as the Python loader ignores a run's first start.
  write({Event::Kind::start, first_step});
}

void EventFile::write(const Event& event) {
  std::string bytes;
  encode_(event, std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count(), bytes);
  const std::string record = with_checksum(bytes_of(std::uint64_t{bytes.size()})) + with_checksum(bytes);
  if (!(out_ << record << std::flush)) throw write_failure(path_);
  mark_.bytes += record.size();
}

}  // namespace knurl::tensorboard
