#include "supervised/data/stream.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>

namespace knurl::supervised {
namespace {

constexpr std::size_t chunk_floats = 1 << 19;

/// One chunk is read while the one before is used.
class ReadAhead final : public Pass {
 public:
  ReadAhead(const std::function<std::unique_ptr<Pass>(LoadCallbacks)>& make, std::size_t width)
      : pass_(make({.should_stop = [this] { return is_closing_.load(); }})), width_(width) {
    request({});
  }
  ~ReadAhead() override { is_closing_ = true; }
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;

  bool next(std::span<float> example) override {
    if (used_ == chunk_.size()) {
      if (!coming_.valid()) return false;
      std::vector<float> spent = std::exchange(chunk_, coming_.get());
      used_ = 0;
      if (chunk_.empty()) return false;
      request(std::move(spent));
    }
    std::copy_n(&chunk_[used_], width_, example.begin());
    used_ += width_;
    return true;
  }

 private:
  void request(std::vector<float> room) {
    coming_ = std::async(std::launch::async, [this, chunk = std::move(room)]() mutable {
      chunk.resize((chunk_floats / width_ + 1) * width_);
      std::size_t filled = 0;
      while (filled < chunk.size() && pass_->next({&chunk[filled], width_})) filled += width_;
      chunk.resize(filled);
      return std::move(chunk);
    });
  }

  std::atomic<bool> is_closing_ = false;
  std::unique_ptr<Pass> pass_;
  std::size_t width_;
  std::vector<float> chunk_;
  std::size_t used_ = 0;
  /// Last, as destroying it waits for the thread that uses the rest.
  std::future<std::vector<float>> coming_;
};

class ShuffleBuffer final : public Pass {
 public:
  ShuffleBuffer(std::unique_ptr<Pass> pass, std::size_t rows, Random random)
      : pass_(std::move(pass)), rows_(rows), random_(random) {}

  bool next(std::span<float> example) override {
    const std::size_t width = example.size();
    held_.reserve(rows_ * width);
    while (pass_ && held_.size() < rows_ * width) {
      if (!pass_->next(example)) pass_.reset();
      if (pass_) held_.insert(held_.end(), example.begin(), example.end());
    }
    if (held_.empty()) return false;
    const std::span chosen(&held_[random_.below(held_.size() / width) * width], width);
    std::ranges::copy(chosen, example.begin());
    std::memmove(chosen.data(), &held_[held_.size() - width], chosen.size_bytes());
    held_.resize(held_.size() - width);
    return true;
  }

 private:
  std::unique_ptr<Pass> pass_;
  std::size_t rows_;
  Random random_;
  std::vector<float> held_;
};

}  // namespace

std::unique_ptr<Pass> read_ahead(const std::function<std::unique_ptr<Pass>(LoadCallbacks)>& make, std::size_t width) {
  return std::make_unique<ReadAhead>(make, width);
}

std::unique_ptr<Pass> shuffle_buffer(std::unique_ptr<Pass> pass, std::size_t rows, Random random) {
  return std::make_unique<ShuffleBuffer>(std::move(pass), rows, random);
}

}  // namespace knurl::supervised
