#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <map>

#include "runners/store/outputs.hpp"
#include "tools/show/show.hpp"

namespace knurl::show {
namespace {

constexpr std::size_t palette_size = 256;
/// In hundredths of a second. Browsers slow a shorter delay right down.
constexpr int least_delay = 2;
constexpr int last_delay = 100;

struct Frame {
  std::array<GifColorType, palette_size> palette{};
  std::vector<GifPixelType> places{};
};

/// Exact if it has few enough colours. Otherwise those that differ only in their low bits share the first one's place.
Frame frame_of(const std::vector<std::uint8_t>& pixels) {
  for (std::uint32_t bits = 0xff;; bits = bits << 1 & 0xff) {
    Frame frame;
    std::map<std::uint32_t, std::size_t> places;
    auto last = places.end();
    for (std::size_t at = 0; at < pixels.size(); at += 3) {
      const std::uint32_t key = (pixels[at] & bits) << 16 | (pixels[at + 1] & bits) << 8 | (pixels[at + 2] & bits);
      if (last == places.end() || last->first != key) {
        const std::size_t count = places.size();
        last = places.try_emplace(key, count).first;
        if (last->second == palette_size) break;
        if (last->second == count) frame.palette.at(count) = {pixels[at], pixels[at + 1], pixels[at + 2]};
      }
      frame.places.push_back(static_cast<GifPixelType>(last->second));
    }
    if (places.size() <= palette_size) return frame;
  }
}

class GiflibGif final : public Gif {
 public:
  GiflibGif() : file_(EGifOpen(&bytes_, append, nullptr)) { require(file_ != nullptr); }

  void add(const Picture& picture) override {
    if (waiting_.pixels.empty()) {
      begin(picture);
    } else if (picture.width != waiting_.width || picture.height != waiting_.height) {
      throw Error("its pictures differ in size");
    } else {
      // What would be shown too briefly is passed over, so that the episode keeps its speed.
      owed_ += 100.0 / static_cast<double>(picture.steps_per_second);
      if (owed_ < least_delay) return;
      write(static_cast<int>(owed_));
      owed_ -= static_cast<int>(owed_);
    }
    waiting_ = picture;
  }

  std::string finish() override {
    write(last_delay);
    file_.reset();
    return std::move(bytes_);
  }

 private:
  struct Close {
    void operator()(GifFileType* file) const { EGifCloseFile(file, nullptr); }
  };

  static int append(GifFileType* file, const GifByteType* bytes, int count) {
    static_cast<std::string*>(file->UserData)->append(bytes, bytes + count);
    return count;
  }
  static void require(int status) {
    if (status == GIF_ERROR) throw Error("giflib failed to write the animation");
  }

  void begin(const Picture& picture) {
    EGifSetGifVersion(file_.get(), true);
    require(EGifPutScreenDesc(file_.get(), static_cast<int>(picture.width), static_cast<int>(picture.height), 8, 0,
                              nullptr));
    constexpr std::string_view looping = "NETSCAPE2.0";
    constexpr std::array<GifByteType, 3> for_ever{1, 0, 0};
    require(EGifPutExtensionLeader(file_.get(), APPLICATION_EXT_FUNC_CODE));
    require(EGifPutExtensionBlock(file_.get(), static_cast<int>(looping.size()), looping.begin()));
    require(EGifPutExtensionBlock(file_.get(), for_ever.size(), for_ever.data()));
    require(EGifPutExtensionTrailer(file_.get()));
    require(EGifPutComment(file_.get(), std::string(maker_mark).c_str()));
  }

  /// Only the rows that have changed.
  void write(int delay) {
    const std::vector<std::uint8_t>& pixels = waiting_.pixels;
    const std::size_t row = 3 * waiting_.width;
    const auto is_same = [&](std::size_t y) {
      return !shown_.empty() && std::equal(&pixels[y * row], &pixels[y * row] + row, &shown_[y * row]);
    };
    std::size_t top = 0;
    std::size_t end = waiting_.height;
    while (end - top > 1 && is_same(top)) ++top;
    while (end - top > 1 && is_same(end - 1)) --end;
    Frame frame = frame_of({&pixels[top * row], pixels.data() + end * row});
    shown_ = pixels;

    const GraphicsControlBlock control{DISPOSE_DO_NOT, false, delay, NO_TRANSPARENT_COLOR};
    std::array<GifByteType, 4> block{};
    require(EGifPutExtension(file_.get(), GRAPHICS_EXT_FUNC_CODE,
                             static_cast<int>(EGifGCBToExtension(&control, block.data())), block.data()));
    const ColorMapObject colors{palette_size, 8, false, frame.palette.data()};
    require(EGifPutImageDesc(file_.get(), 0, static_cast<int>(top), static_cast<int>(waiting_.width),
                             static_cast<int>(end - top), false, &colors));
    require(EGifPutLine(file_.get(), frame.places.data(), static_cast<int>(frame.places.size())));
  }

  std::string bytes_;
  std::unique_ptr<GifFileType, Close> file_;
  Picture waiting_;
  std::vector<std::uint8_t> shown_;
  double owed_ = 0;
};

}  // namespace

std::unique_ptr<Gif> make_gif() { return std::make_unique<GiflibGif>(); }

}  // namespace knurl::show
