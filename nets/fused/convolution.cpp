// Convolutions as matrix products, on as many windows at a time as stay in cache.
#include <algorithm>
#include <bit>
#include <functional>
#include <vector>

#include "nets/fused/layer.hpp"
#include "nets/window.hpp"

namespace knurl::fused {
namespace {

constexpr std::size_t cached_floats = 80'000;

/// Its parameters are a row of weights for each number in a window, by plane, line, column and channel, and then the
/// row of biases.
class ConvolutionLayer final : public FusedLayer {
 public:
  explicit ConvolutionLayer(const LayerContext& context)
      : FusedLayer(context, Buffer(fan_in_of(context.plan) + 1, context.plan.shape.back()), true),
        planes_(context.planes) {
    const auto padded = [&](std::size_t axis) {
      return std::max(window_.margin.at(axis) + window_.in.at(axis),
                      (window_.out.at(axis) - 1) * window_.strides.at(axis) + window_.size.at(axis));
    };
    line_ = padded(1) * channels_;
    plane_ = padded(0) * line_;
    for (std::size_t place = 0; place < window_.out[0] * window_.out[1]; ++place) {
      corners_.push_back(static_cast<std::uint32_t>(place / window_.out[1] * window_.strides[0] * line_ +
                                                    place % window_.out[1] * window_.strides[1] * channels_));
    }
    for (std::size_t run = 0; run < planes_ * window_.size[0]; ++run) {
      runs_.push_back(static_cast<std::uint32_t>(run / window_.size[0] * plane_ + run % window_.size[0] * line_));
    }
    if (!context.trains) return;
    transposed_ = Buffer(filters_, fan_in);
    part_gradients_.assign(parts_for(context.most_rows), transposed_);
    part_biases_ = Buffer(part_gradients_.size(), filters_);
  }

  void exchange(Slot slot, const Archive& archive) const override {
    const std::size_t area = window_.size[0] * window_.size[1];
    exchange_weights(weights(slot), 0, archive, [&](std::size_t saved) {
      const std::size_t channel = saved / area;
      return (channel / channels_ * area + saved % area) * channels_ + channel % channels_;
    });
  }

 private:
  /// Some neighbouring places of one example, which begin at `row` of a block.
  struct Stretch {
    std::size_t example;
    std::size_t place;
    std::size_t count;
    std::size_t row;
  };

  /// Rows are counted over every place of every example.
  struct Block {
    std::size_t first;
    std::size_t rows;
  };

  void run_forward(Matrix in, const Pass& pass, Matrix out) override {
    bytes_ = pass.bytes;
    bytes_scale_ = pass.bytes_scale;
    if (pass.is_training && !bytes_.empty()) {
      kept_bytes_.assign(bytes_.begin(), bytes_.end());
      bytes_ = kept_bytes_;
    }
    const Matrix own = weights(Slot::weights);
    for_each_part(in.rows, [&](std::size_t /*part*/, Block block) {
      const Matrix patches = unfold(in, block);
      const Matrix sums = rows_for(out, block);
      const Nonzeros nonzeros = scratch_nonzeros(block.rows, fan_in);
      kernels.find_nonzeros(patches, nonzeros);
      engine.multiply({patches.data, patches.stride, 1, own, sums, nonzeros, own.row(fan_in), applies_relu});
      if (works_in_place_) return;
      for_each_stretch(block,
                       [&](Stretch one) { kernels.copy_rows(sums.slice(one.row, one.count), places_in(out, one)); });
    });
  }

  /// The gradient is the left side of both products, as most of it is 0 after a ReLU or a max pooling.
  void run_backward(Matrix in, Matrix gradient, Matrix in_gradient, Wanted wanted) override {
    if (in_gradient.data != nullptr) kernels.transpose(weights(Slot::weights), transposed_.matrix());
    const std::size_t parts = parts_for(in.rows);
    for_each_part(in.rows, [&](std::size_t part, Block block) {
      const Matrix slopes = rows_for(gradient, block);
      for_each_stretch(block, [&](Stretch one) {
        if (!works_in_place_) kernels.copy_rows(places_in(gradient, one), slopes.slice(one.row, one.count));
      });
      const Nonzeros nonzeros = scratch_nonzeros(block.rows, filters_);
      kernels.find_nonzeros(slopes, nonzeros);
      if (wanted == Wanted::weights) {
        const bool adds = block.first > in.rows * part / parts * corners_.size();
        const Nonzeros by_filter = scratch_nonzeros(filters_, block.rows, true);
        kernels.transpose_nonzeros(slopes, nonzeros, by_filter);
        engine.multiply({slopes.data, 1, slopes.stride, unfold(in, block), part_gradients_[part].matrix(), by_filter,
                         nullptr, false, adds});
        add_biases(slopes, part_biases_.matrix().row(part), adds);
      }
      if (in_gradient.data == nullptr) return;
      const Matrix patches = patches_for(block);
      engine.multiply({slopes.data, slopes.stride, 1, transposed_.matrix(), patches, nonzeros});
      fold(patches, block, in_gradient);
    });
    if (wanted == Wanted::weights) sum_parts(parts);
  }

  void add_biases(Matrix slopes, float* sums, bool adds) const {
    float* own = scratch(Scratch::packed, 1, filters_).data;
    kernels.sum_columns(slopes, own);
    for (std::size_t i = 0; i < filters_; ++i) sums[i] = adds ? sums[i] + own[i] : own[i];
  }

  void sum_parts(std::size_t parts) const {
    const Matrix sums = part_gradients_.front().matrix();
    const Matrix found = weights(Slot::gradients);
    engine.share(filters_, parts * moving_work(sums), [&](std::size_t first, std::size_t count) {
      const std::span<float> own = sums.slice(first, count).with_padding();
      for (std::size_t part = 1; part < parts; ++part) {
        std::transform(own.begin(), own.end(), part_gradients_[part].matrix().row(first), own.begin(), std::plus());
      }
    });
    kernels.transpose(sums, found);
    kernels.sum_columns(part_biases_.top(parts), found.row(fan_in));
  }

  /// A batch is cut into parts that each sum their own gradient, in the same way for any number of threads.
  [[nodiscard]] std::size_t parts_for(std::size_t examples) const {
    constexpr std::size_t least_places = 256;
    return std::bit_floor(
        std::clamp<std::size_t>(examples * corners_.size() / least_places, 1, std::min(examples, most_gradient_parts)));
  }

  /// Calls `use` with each block of each part. One thread takes a part's blocks, in order.
  void for_each_part(std::size_t examples, const auto& use) const {
    const std::size_t parts = parts_for(examples);
    const std::size_t work = examples * corners_.size() * fan_in * lines_for(filters_);
    engine.share(parts, work / parts, [&](std::size_t first_part, std::size_t count) {
      for (std::size_t part = first_part; part < first_part + count; ++part) {
        const std::size_t end = examples * (part + 1) / parts * corners_.size();
        for (Block block{examples * part / parts * corners_.size(), 0}; (block.first += block.rows) < end;) {
          const std::size_t left =
              keeps_examples_apart_ ? corners_.size() - block.first % corners_.size() : end - block.first;
          const std::size_t blocks = (left + block_rows_ - 1) / block_rows_;
          block.rows = (left + blocks - 1) / blocks;
          use(part, block);
        }
      }
    });
  }

  void for_each_stretch(Block block, const auto& use) const {
    for (std::size_t row = 0, count = 0; row < block.rows; row += count) {
      const std::size_t place = (block.first + row) % corners_.size();
      count = std::min(corners_.size() - place, block.rows - row);
      use(Stretch{(block.first + row) / corners_.size(), place, count, row});
    }
  }

  /// A row for each window. An example is padded once, when its first place comes.
  [[nodiscard]] Matrix unfold(Matrix in, Block block) const {
    const Matrix patches = patches_for(block);
    const Matrix picture = picture_for(Scratch::picture);
    for_each_stretch(block, [&](Stretch one) {
      if (one.place == 0 && planes_ * plane_ > in.columns) std::ranges::fill(picture.with_padding(), 0.0F);
      for (std::size_t plane = 0; one.place == 0 && plane < planes_; ++plane) {
        const Matrix inside = lines_inside(picture, plane);
        if (bytes_.empty()) {
          kernels.copy_rows(lines_of(in, one.example, plane), inside);
        } else {
          kernels.widen_rows(&bytes_[(one.example * planes_ + plane) * (in.columns / planes_)], bytes_scale_, inside);
        }
      }
      kernels.unfold(picture.data, windows_of(one), patches.slice(one.row, one.count));
    });
    return patches;
  }

  void fold(Matrix patches, Block block, Matrix in_gradient) const {
    const Matrix picture = picture_for(Scratch::picture_gradient);
    for_each_stretch(block, [&](Stretch one) {
      if (one.place == 0) std::ranges::fill(picture.with_padding(), 0.0F);
      kernels.fold(patches.slice(one.row, one.count), windows_of(one), picture.data);
      for (std::size_t plane = 0; one.place + one.count == corners_.size() && plane < planes_; ++plane) {
        kernels.copy_rows(lines_inside(picture, plane), lines_of(in_gradient, one.example, plane));
      }
    });
  }

  /// A block's outputs or their gradients, or else room for them.
  [[nodiscard]] Matrix rows_for(Matrix outputs, Block block) const {
    if (!works_in_place_) return scratch(Scratch::outputs, block.rows, filters_);
    return places_in(outputs, {block.first / corners_.size(), block.first % corners_.size(), block.rows, 0});
  }
  [[nodiscard]] Matrix patches_for(Block block) const {
    return scratch(Scratch::patches, block.rows, fan_in + line_floats).panel(0, fan_in);
  }
  [[nodiscard]] Matrix picture_for(Scratch use) const { return scratch(use, 1, planes_ * plane_ + line_floats); }
  [[nodiscard]] Windows windows_of(Stretch one) const {
    return {Indices(corners_).subspan(one.place, one.count), runs_, window_.size[1] * channels_};
  }
  [[nodiscard]] Matrix places_in(Matrix outputs, Stretch one) const {
    return {outputs.row(one.example) + one.place * filters_, one.count, filters_, filters_};
  }
  // A plane's lines, which count as one where there is no padding between them.
  [[nodiscard]] Matrix lines_of(Matrix inputs, std::size_t example, std::size_t plane) const {
    const std::size_t size = inputs.columns / planes_;
    const std::size_t width = window_.in[1] * channels_ == line_ ? size : window_.in[1] * channels_;
    return {inputs.row(example) + plane * size, size / width, width, width};
  }
  [[nodiscard]] Matrix lines_inside(Matrix picture, std::size_t plane) const {
    float* first = picture.data + plane * plane_ + window_.margin[0] * line_ + window_.margin[1] * channels_;
    const std::size_t width = window_.in[1] * channels_;
    return width == line_ ? Matrix{first, 1, window_.in[0] * width, 0} : Matrix{first, window_.in[0], width, line_};
  }

  Window window_{plan};
  std::size_t planes_;
  /// Of each plane.
  std::size_t channels_ = plan.input_shape.back() / planes_;
  std::size_t filters_ = plan.shape.back();
  std::size_t block_rows_ = std::clamp<std::size_t>(cached_floats / fan_in, 64, 256);
  /// A small picture has too few places for a block of its own.
  bool keeps_examples_apart_ = window_.out[0] * window_.out[1] >= 48;
  bool works_in_place_ = keeps_examples_apart_ && stride_for(filters_) == filters_;
  // The numbers in a line and in a plane of the padded picture.
  std::size_t line_;
  std::size_t plane_;
  std::vector<std::uint32_t> corners_;
  std::vector<std::uint32_t> runs_;
  // Of the last pass.
  std::span<const std::uint8_t> bytes_;
  float bytes_scale_ = 1;
  std::vector<std::uint8_t> kept_bytes_;
  Buffer part_biases_;
  // These have a row for each filter.
  Buffer transposed_;
  std::vector<Buffer> part_gradients_;
};

}  // namespace

std::unique_ptr<FusedLayer> make_convolution(const LayerContext& context) {
  return std::make_unique<ConvolutionLayer>(context);
}

}  // namespace knurl::fused
