#include "runners/store/steering.hpp"

#include <fcntl.h>

#include <algorithm>

#include "core/descriptor.hpp"
#include "core/files.hpp"
#include "runners/store/run_folder.hpp"

namespace knurl::steering {

std::vector<Json> read_lines(const std::filesystem::path& file, std::streamoff& offset) {
  std::vector<Json> lines;
  std::ifstream in(file);
  in.seekg(offset);
  for (std::string line; std::getline(in, line) && !in.eof(); offset += std::ssize(line) + 1) {
    if (Json json = parse_shallow(line); json.is_object()) lines.push_back(std::move(json));
  }
  return lines;
}

void append_line(const std::filesystem::path& file, const Json& line) {
  const Descriptor out(open(file.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!out) throw write_failure(file);
  // A crash may have cut the last line off.
  char last = '\n';
  std::ignore = pread(out.get(), &last, 1, lseek(out.get(), 0, SEEK_END) - 1);
  const std::string text = (last == '\n' ? "" : "\n") + dump(line) + '\n';
  if (write(out.get(), text.data(), text.size()) != std::ssize(text) || fsync(out.get()) != 0) {
    throw write_failure(file);
  }
}

std::vector<Json> read_edits(const std::filesystem::path& run) {
  std::streamoff start = 0;
  std::vector<Json> edits = read_lines(edits_file(run), start);
  std::erase_if(edits, [](const Json& edit) { return !edit.value("step", Json()).is_number_integer(); });
  std::ranges::stable_sort(edits, {}, [](const Json& edit) { return edit["step"].get<std::int64_t>(); });
  return edits;
}

}  // namespace knurl::steering
