// Between LibTorch's tensors and Knurl's own types.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <span>
#include <vector>

#include "knurl/core/array.hpp"

namespace knurl::torch_backend {

using at::Tensor;
using Tensors = std::vector<Tensor>;

/// Of a contiguous tensor on the CPU.
[[nodiscard]] inline std::span<float> elements_of(const Tensor& tensor) {
  return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

[[nodiscard]] inline std::span<float> elements_of(const Tensor& batch, std::int64_t row) {
  const auto width = static_cast<std::size_t>(batch.numel() / batch.size(0));
  return elements_of(batch).subspan(static_cast<std::size_t>(row) * width, width);
}

/// Shares the view's memory, which is only read.
[[nodiscard]] inline Tensor rows_of(ArrayView view, std::size_t rows, at::ScalarType type) {
  const auto count = static_cast<std::int64_t>(rows);
  return at::from_blob(const_cast<void*>(view.data()), {count, static_cast<std::int64_t>(view.size()) / count}, type);
}

/// A copy that a GPU can fetch without the host waiting. LibTorch reuses its memory once that is done.
[[nodiscard]] inline Tensor pinned(const Tensor& host) {
  return at::empty(host.sizes(), host.options().pinned_memory(true)).copy_(host);
}

[[nodiscard]] inline Tensor moved_to(c10::Device device, const Tensor& host) {
  return device.is_cpu() ? host : pinned(host).to(device, true);
}

[[nodiscard]] inline Tensor rows_on(c10::Device device, ArrayView view, std::size_t rows, at::ScalarType type) {
  return moved_to(device, rows_of(view, rows, type));
}

[[nodiscard]] inline std::vector<std::int64_t> batch_of(std::int64_t rows, const Shape& shape) {
  std::vector<std::int64_t> sizes{rows};
  sizes.insert(sizes.end(), shape.begin(), shape.end());
  return sizes;
}

}  // namespace knurl::torch_backend
