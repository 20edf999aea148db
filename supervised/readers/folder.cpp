// A folder of pictures, each labelled by the subfolder that it is in; or one picture.
#include <fmt/format.h>

#include <algorithm>

#include "core/random.hpp"
#include "supervised/readers/paths.hpp"
#include "supervised/readers/picture.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

namespace fs = std::filesystem;

class Pictures final : public Source {
 public:
  Pictures(const Shard& shard, const ReadRequest& request) {
    columns = {"image", "label"};
    cells.resize(2, {.kind = Cell::Kind::word});
    if (!is_directory(shard.path)) {
      files_ = {{shard.path.string(), absolute(shard.path).parent_path().filename().string()}};
      return;
    }
    folder = shard.path;
    // As when a glob names each class's folder.
    const std::string own_name = weakly_canonical(folder).filename().string();
    std::vector<std::string> others;
    for (const fs::path& file : files_under(folder)) {
      const auto holds_it = [&](const fs::path& other) {
        return *weakly_canonical(file).lexically_relative(other).begin() != "..";
      };
      if (std::ranges::any_of(shard.excluded, holds_it)) continue;
      const fs::path inside = file.lexically_relative(folder);
      if (!names_a_picture(inside.string()) || (is_regular_file(file) && is_another_picture(file))) {
        others.push_back(inside.string());
      } else {
        files_.push_back({inside.string(), inside.has_parent_path() ? inside.begin()->string() : own_name});
      }
    }
    const auto is_loose = [](const File& file) { return file.name.find('/') == std::string::npos; };
    if (!std::ranges::all_of(files_, is_loose)) {
      for (File& file : files_) file.label = is_loose(file) ? "" : file.label;
    }
    const auto is_in_split = [](const File& file) {
      return (same_but_for_case(file.label, "train") || same_but_for_case(file.label, "training")) &&
             std::ranges::count(file.name, '/') > 1;
    };
    if (const auto found = std::ranges::find_if(files_, is_in_split); !request.predicts && found != files_.end()) {
      throw InputError(
          fmt::format("{}: its subfolders would be the classes; expected the folder that holds those, such as {}",
                      folder.string(), (folder / found->label).string()));
    }
    if (!others.empty()) {
      notes.push_back(fmt::format("{}: passed over {} that {} no PNG or JPEG, such as {}", folder.string(),
                                  others.size() == 1 ? "1 file" : fmt::format("{} files", others.size()),
                                  others.size() == 1 ? "is" : "are", others.front()));
    }
    // In order they would come class by class, which no shuffle buffer could mix.
    if (!request.predicts) Random(0, "pictures").shuffle(files_);
  }

  bool next() override {
    if (read_ == files_.size()) return false;
    cells[0].text = files_[read_].name;
    cells[1].text = files_[read_++].label;
    return true;
  }

  [[nodiscard]] std::string place() const override { return (folder / cells[0].text).string(); }

 private:
  struct File {
    std::string name;
    std::string label;
  };

  std::vector<File> files_;
  std::size_t read_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_pictures(const Shard& shard, const ReadRequest& request) {
  return std::make_unique<Pictures>(shard, request);
}

}  // namespace knurl::supervised
