// A device for LibTorch that computes on the CPU, and is as strict as a GPU. It throws when an operation mixes devices,
// the host crashes on reading its memory, and it counts the times that a GPU would have made the host wait.
// Its graphs repeat their operations on the same tensors, with none of the host's code between them.
//
// KNURL_DEVICE_WAITS names a file for that count, and that of the graphs' replays.
// KNURL_DEVICE_SKIPPED=N leaves the Nth move to the device undone.
#include <ATen/EmptyTensor.h>
#include <ATen/TensorOperators.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/_to_copy_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/FakeGuardImpl.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/library.h>

#include <atomic>
#include <bit>
#include <fstream>
#include <mutex>
#include <set>

#include "fibers.hpp"
#include "nets/gpu.hpp"

namespace {

using at::Tensor;
using Optional = const std::optional<Tensor>&;
using Sizes = at::IntArrayRef;
constexpr auto device_type = c10::DeviceType::PrivateUse1;
constexpr c10::DispatchKeySet device_keys(c10::DispatchKey::PrivateUse1);

struct Waits {
  ~Waits() {
    if (const char* file = std::getenv("KNURL_DEVICE_WAITS")) std::ofstream(file) << count << " " << replays;
  }
  std::atomic<std::size_t> count;
  std::atomic<std::size_t> replays;
} waits;

/// Within an operation, copies are the device's own business.
thread_local bool is_computing = false;

/// Null unless one is being captured.
thread_local std::vector<std::function<void()>>* graph = nullptr;

void make_host_wait() {
  TORCH_CHECK(graph == nullptr, "a graph cannot wait");
  ++waits.count;
}

/// Between an address and one that no process can read.
void* flipped(const void* address) { return std::bit_cast<void*>(std::bit_cast<std::uintptr_t>(address) ^ 1ULL << 62); }

struct DeviceMemory final : c10::Allocator {
  c10::DataPtr allocate(std::size_t bytes) override {
    void* memory = c10::alloc_cpu(bytes);
    return {flipped(memory), memory, c10::free_cpu, c10::Device(device_type, 0)};
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(flipped(to), flipped(from), bytes);
  }
} device_memory;

struct PinnedMemory final : c10::Allocator {
  static void release(void* memory) { c10::free_cpu(memory); }
  c10::DataPtr allocate(std::size_t bytes) override {
    void* memory = c10::alloc_cpu(bytes);
    return {memory, memory, release, at::kCPU};
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override { default_copy_data(to, from, bytes); }
} pinned_memory;

struct Hooks final : at::PrivateUse1HooksInterface {
  [[nodiscard]] bool isBuilt() const override { return true; }
  [[nodiscard]] bool isAvailable() const override { return true; }
  [[nodiscard]] bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  [[nodiscard]] c10::Allocator* getPinnedMemoryAllocator() const override { return &pinned_memory; }
};

const c10::impl::DeviceGuardImplRegistrar guard(device_type, new c10::impl::FakeGuardImpl<device_type>);
const bool is_registered = [] {
  c10::register_privateuse1_backend("strict");
  c10::SetAllocator(device_type, &device_memory);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  return true;
}();

Tensor on_host(const Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  void* data = tensor.numel() > 0 ? flipped(tensor.const_data_ptr()) : nullptr;
  return at::from_blob(data, tensor.sizes(), tensor.strides(), tensor.options().device(at::kCPU));
}

/// Does `work`, which returns tensors on the device. A graph will do it again, and copy those to the same places.
template <class Work>
std::vector<Tensor> launch(const Work& work) {
  if (is_computing) return work();
  const auto once = [work] {
    is_computing = true;
    const c10::NoGradGuard no_gradients;
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    std::vector<Tensor> results = work();
    is_computing = false;
    return results;
  };
  std::vector<Tensor> results = once();
  if (graph == nullptr) return results;
  std::vector<Tensor> places = results;
  for (Tensor& one : places) {
    if (one.defined()) one = on_host(one);
  }
  graph->emplace_back([once, places, kept = results] {
    const std::vector<Tensor> again = once();
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i].defined() && !kept[i].is_alias_of(again[i])) places[i].copy_(on_host(again[i]));
    }
  });
  return results;
}

const auto has_graphs = knurl::capture_graph = [](const knurl::Gpu& /*gpu*/, const std::function<void()>& work) {
  std::vector<std::function<void()>> launches;
  graph = &launches;
  work();
  graph = nullptr;
  return std::function([launches] {
    ++waits.replays;
    for (const auto& one : launches) one();
  });
};

Tensor empty(Sizes sizes, std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
             std::optional<at::Device> /*device*/, std::optional<bool> /*pins*/,
             std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, &device_memory, device_keys, c10::dtype_or_default(type), format);
}

Tensor empty_strided(Sizes sizes, Sizes strides, std::optional<at::ScalarType> type,
                     std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                     std::optional<bool> /*pins*/) {
  return at::detail::empty_strided_generic(sizes, strides, &device_memory, device_keys, c10::dtype_or_default(type));
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): it is LibTorch's signature.
const Tensor& resize(const Tensor& tensor, Sizes sizes, std::optional<at::MemoryFormat> format) {
  if (tensor.sizes() == sizes) return tensor;
  const Tensor fresh = empty(sizes, tensor.scalar_type(), {}, {}, {}, format);
  tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(fresh.storage());
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, fresh.strides(), 0);
  return tensor;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

Tensor copy_from(const Tensor& from, const Tensor& to, bool is_queued) {
  const bool is_pinned = from.storage().data_ptr().get_deleter() == PinnedMemory::release;
  if (!is_computing && (to.is_cpu() || (from.is_cpu() && !(is_queued && is_pinned)))) make_host_wait();
  TORCH_CHECK(is_computing || graph == nullptr || !from.is_cpu(), "a graph cannot read the host's memory");
  launch([from, to] {
    on_host(to).copy_(on_host(from));
    return std::vector<Tensor>();
  });
  return to;
}

Tensor copy_and_resize(const Tensor& from, const Tensor& to) {
  return copy_from(from, to.resize_(from.sizes()), false);
}

Tensor moved(const Tensor& from, std::optional<at::ScalarType> type, std::optional<at::Layout> layout,
             std::optional<at::Device> device, std::optional<bool> pins, bool is_queued,
             std::optional<at::MemoryFormat> format) {
  static std::atomic<std::size_t> moves;
  if (!is_computing && from.is_cpu() && ++moves == shim::setting("KNURL_DEVICE_SKIPPED", 0)) return from.clone();
  return at::native::_to_copy(from, type, layout, device, pins, is_queued, format);
}

/// As on a GPU, a single number may be on the host.
void require_device(const std::string& operation, const c10::IValue& argument) {
  if (argument.isList()) {
    for (const c10::IValue& one : argument.toListRef()) require_device(operation, one);
  }
  if (!argument.isTensor() || !argument.toTensor().defined()) return;
  TORCH_CHECK(!argument.toTensor().is_cpu() || argument.toTensor().dim() == 0, operation, " mixes devices");
}

void compute(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  static const std::set<std::string> waiting{"aten::_local_scalar_dense", "aten::equal", "aten::masked_select",
                                             "aten::nonzero"};
  const std::string& name = operation.schema().name();
  for (const c10::IValue& argument : torch::jit::last(*stack, operation.schema().arguments().size())) {
    require_device(name, argument);
  }
  if (waiting.contains(name)) make_host_wait();
  const auto outputs = std::make_shared<torch::jit::Stack>();
  launch([operation, outputs, arguments = torch::jit::pop(*stack, operation.schema().arguments().size())] {
    *outputs = arguments;
    at::native::cpu_fallback(operation, outputs.get(), true);
    std::vector<Tensor> tensors;
    for (const c10::IValue& one : *outputs) {
      if (one.isTensor()) tensors.push_back(one.toTensor());
    }
    return tensors;
  });
  stack->insert(stack->end(), outputs->begin(), outputs->end());
}

Tensor to_device(const Tensor& host) {
  if (!host.defined()) return host;
  Tensor there = empty(host.sizes(), host.scalar_type(), {}, {}, {}, {});
  on_host(there).copy_(host);
  return there;
}

Tensor convolve(const Tensor& input, const Tensor& weight, Optional bias, Sizes stride, Sizes padding, Sizes dilation,
                bool is_transposed, Sizes output_padding, std::int64_t groups) {
  for (const Tensor& one : {input, weight, bias.value_or(Tensor())}) require_device("convolution", one);
  return launch([=, stride = stride.vec(), padding = padding.vec(), dilation = dilation.vec(),
                 more = output_padding.vec()] {
    return std::vector{
        to_device(at::convolution(on_host(input), on_host(weight), bias && bias->defined() ? on_host(*bias) : Tensor(),
                                  stride, padding, dilation, is_transposed, more, groups))};
  })[0];
}

std::tuple<Tensor, Tensor, Tensor> convolve_backward(const Tensor& gradient, const Tensor& input, const Tensor& weight,
                                                     Sizes stride, Sizes padding, Sizes dilation, bool is_transposed,
                                                     Sizes output_padding, std::int64_t groups,
                                                     std::array<bool, 3> wanted) {
  const auto found = launch(
      [=, stride = stride.vec(), padding = padding.vec(), dilation = dilation.vec(), more = output_padding.vec()] {
        const auto [of_input, of_weight, of_bias] =
            at::convolution_backward(on_host(gradient), on_host(input), on_host(weight), std::vector{gradient.size(1)},
                                     stride, padding, dilation, is_transposed, more, groups, wanted);
        return std::vector{to_device(of_input), to_device(of_weight), to_device(of_bias)};
      });
  return {found[0], found[1], found[2]};
}

/// Its schema does not say that it changes the running statistics, so the fallback would lose them.
std::tuple<Tensor, Tensor, Tensor> normalize(const Tensor& input, Optional weight, Optional bias, Optional mean,
                                             Optional variance, bool trains, double momentum, double epsilon) {
  const auto shared = [](Optional tensor) {
    require_device("batch norm", tensor);
    return tensor && tensor->defined() ? on_host(*tensor) : Tensor();
  };
  const auto found = launch([=] {
    const auto [output, batch_mean, batch_scale] = at::native_batch_norm(
        shared(input), shared(weight), shared(bias), shared(mean), shared(variance), trains, momentum, epsilon);
    return std::vector{to_device(output), to_device(batch_mean), to_device(batch_scale)};
  });
  return {found[0], found[1], found[2]};
}

// LibTorch expects a device to have fused cells. Autograd follows these, as they are made of other operations.
Tensor with(const Tensor& gates, Optional bias) { return bias && bias->defined() ? gates + *bias : gates; }

std::tuple<Tensor, Tensor> gru_cell(const Tensor& of_input, const Tensor& of_state, const Tensor& state,
                                    Optional input_bias, Optional state_bias) {
  const auto x = with(of_input, input_bias).chunk(3, 1);
  const auto h = with(of_state, state_bias).chunk(3, 1);
  const Tensor fresh = (x[2] + (x[0] + h[0]).sigmoid() * h[2]).tanh();
  return {(state - fresh) * (x[1] + h[1]).sigmoid() + fresh, Tensor()};
}

std::tuple<Tensor, Tensor, Tensor> lstm_cell(const Tensor& of_input, const Tensor& of_state, const Tensor& cell,
                                             Optional input_bias, Optional state_bias) {
  const auto gates = (with(of_input, input_bias) + with(of_state, state_bias)).chunk(4, 1);
  const Tensor next = gates[1].sigmoid() * cell + gates[0].sigmoid() * gates[2].tanh();
  return {gates[3].sigmoid() * next.tanh(), next, Tensor()};
}

}  // namespace

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) { library.fallback(torch::CppFunction::makeFromBoxedFunction<compute>()); }

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("resize_", resize);
  library.impl("_copy_from", copy_from);
  library.impl("_copy_from_and_resize", copy_and_resize);
  library.impl("_to_copy", moved);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("native_batch_norm", normalize);
  library.impl("convolution_overrideable", convolve);
  library.impl("convolution_backward_overrideable", convolve_backward);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  library.impl("_thnn_fused_gru_cell", gru_cell);
  library.impl("_thnn_fused_lstm_cell", lstm_cell);
}
