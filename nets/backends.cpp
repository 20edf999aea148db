#include "nets/backends.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <fstream>

#include "core/host.hpp"
#include "core/parts.hpp"
#include "nets/ensemble.hpp"
#include "nets/fused/fused_estimator.hpp"

namespace knurl {
namespace {

std::filesystem::path torch_library() { return parts_folder() / "backend_torch.so"; }

/// A wheel has no LibTorch. Its back end runs on the user's PyTorch, whose folder the package names.
void load_pytorch([[maybe_unused]] std::string_view key) {
#ifdef KNURL_PYTORCH_VERSION
  const char* folder = std::getenv("KNURL_PYTORCH");
  const std::filesystem::path package = folder != nullptr ? folder : "";
  std::ifstream file(package / "version.py");
  const std::string text(std::istreambuf_iterator<char>(file), {});
  if (package.empty() || text.find("__version__ = '" KNURL_PYTORCH_VERSION ".") == std::string::npos) {
    throw OptionError(std::string(key),
                      fmt::format("this net runs on PyTorch {0}, and {1} is installed; run: pip install 'torch=={0}.*'",
                                  KNURL_PYTORCH_VERSION, package.empty() ? "none" : "another version"));
  }
  for (const char* library : {"lib/libc10.so", "lib/libtorch_cpu.so"})
    std::ignore = load_function(package / library, "");
#endif
}

/// LibTorch takes longer to load than a small agent takes to train, so only its users pay for it.
std::unique_ptr<Estimator> make_torch_estimator(const EstimatorSpec& spec) {
  const std::filesystem::path library = torch_library();
  if (!exists(library)) {
    throw OptionError("run.backend", "found torch, but Knurl was built without LibTorch; use fused");
  }
  decltype(&knurl_make_torch_estimator) make = nullptr;
  try {
    make = load_part<decltype(knurl_make_torch_estimator)>(library, "knurl_make_torch_estimator");
  } catch (const InputError& error) {
    throw OptionError("run.backend", fmt::format("found torch, but LibTorch does not load: {}", error.what()));
  }
  return std::unique_ptr<Estimator>(make(spec));
}

void check_cpu_precision(Precision precision, bool is_torch) {
  if (precision == Precision::float32) return;
  const char* obstacle = precision == Precision::tf32                ? "only a GPU has tf32"
                         : is_torch                                  ? "on a CPU, only the fused back end has bf16"
                         : chosen_kernels().multiply_bf16 == nullptr ? "bf16 needs a CPU with AVX-512 BF16"
                                                                     : nullptr;
  if (obstacle == nullptr) return;
  throw OptionError("run.precision", fmt::format("{}; use float32, or set run.device to cuda", obstacle));
}

BackendChoice choose_gpu(const RunOptions& run, const EstimatorSpec& spec) {
  const Gpu& gpu = open_gpu(run);
  if (run.backend == Backend::fused) {
    throw OptionError("run.backend", "found fused, which runs on the CPU; use auto or torch with cuda");
  }
  require_gpu_memory(gpu, "net.layers", "the net, with its batch,", estimator_bytes(spec));
  const char* precision = std::array{"float32", "TF32", "bf16"}.at(static_cast<std::size_t>(run.precision));
  return {Backend::torch, fmt::format("torch, on cuda:{} ({}) in {}", gpu.index(), gpu.name(), precision), &gpu};
}

}  // namespace

const fused::Kernels& chosen_kernels() {
  const char* wanted = std::getenv("KNURL_KERNELS");
  if (wanted == nullptr || *wanted == 0) return fused::best_kernels();
  static const std::vector<const fused::Kernels*> all = fused::all_kernels();
  std::vector<std::string_view> names;
  for (const fused::Kernels* kernels : all) {
    if (names.emplace_back(kernels->target) == wanted) return *kernels;
  }
  throw InputError(fmt::format("KNURL_KERNELS: found '{}'; this CPU has {}", wanted, fmt::join(names, ", ")));
}

RunOptions on_cpu(RunOptions run) {
  run.device = DeviceChoice::cpu;
  run.device_index.reset();
  run.precision = Precision::float32;
  return run;
}

RunOptions for_acting(const RunOptions& run, const EstimatorSpec& spec) {
  return run.backend != Backend::torch && !fused::find_obstacle(spec) ? on_cpu(run) : run;
}

std::unique_ptr<Estimator> make_estimator(const RunOptions& run, EstimatorSpec spec) {
  const BackendChoice choice = choose_backend(run, spec);
  spec.gpu = choice.gpu;
  spec.precision = run.precision;
  return make_estimator(choice.backend, spec);
}

BackendChoice choose_backend(const RunOptions& run, const EstimatorSpec& spec) {
  if (run.device == DeviceChoice::cuda) return choose_gpu(run, spec);
  const Backend wanted = run.backend;
  const std::optional<std::string> obstacle = fused::find_obstacle(spec);
  if (obstacle && wanted == Backend::fused) {
    throw OptionError("run.backend", fmt::format("found fused, which cannot run {}; use auto or torch", *obstacle));
  }
  if (obstacle && !exists(torch_library())) {
    throw OptionError("net",
                      fmt::format("only the torch back end runs {}, and Knurl was built without LibTorch", *obstacle));
  }
  const bool chooses = wanted == Backend::automatic;
  check_cpu_precision(run.precision, obstacle || wanted == Backend::torch);
  const std::size_t count = threads_for(spec);
  const std::string threads = fmt::format("{} thread{}", count, count == 1 ? "" : "s");
  if (obstacle || wanted == Backend::torch) {
    load_pytorch(obstacle ? "net" : "run.backend");
    return {Backend::torch,
            fmt::format("torch, {}{}", threads, chooses ? "; chosen as fused cannot run " + *obstacle : "")};
  }
  return {Backend::fused,
          fmt::format("fused ({}{}), {}{}", chosen_kernels().target, run.precision == Precision::bf16 ? ", bf16" : "",
                      threads, chooses ? "; chosen as the fastest that runs every layer" : "")};
}

std::size_t threads_for(const EstimatorSpec& spec) { return spec.threads > 0 ? spec.threads : usable_cores(); }

double estimator_bytes(const EstimatorSpec& spec) {
  // In training: the four slots, a packed and a transposed copy, and two copies while saving. For each row: outputs,
  // slopes, gradients, and packed or normalised values.
  const double copies = spec.optimizer ? 8 : 2;
  const double row_copies = spec.optimizer ? 4 : 1;
  const auto rows = static_cast<double>(spec.batch_size);
  double floats = rows * static_cast<double>(stride_for(spec.net.inputs()));
  for (const LayerPlan& layer : spec.net.layers) {
    const auto outputs = static_cast<double>(layer.outputs());
    const auto padded = static_cast<double>(stride_for(layer.outputs()));
    floats += (copies * static_cast<double>(layer.parameters()) / outputs + row_copies * rows) * padded;
    if (spec.optimizer && is_one_of<Conv1d, Conv2d>(layer.options)) {
      floats += static_cast<double>(fused::most_gradient_parts * layer.parameters());
    }
  }
  // The gates of a recurrent layer, from its inputs and from its state, and that state before and after.
  floats += 8 * rows * static_cast<double>(spec.net.state_size());
  return floats * sizeof(float) * static_cast<double>(spec.net.members);
}

std::unique_ptr<Estimator> make_estimator(Backend backend, const EstimatorSpec& spec) {
  std::vector<std::unique_ptr<Estimator>> members(spec.net.members);
  for (auto& member : members) {
    member = backend == Backend::torch ? make_torch_estimator(spec) : fused::make_estimator(spec, chosen_kernels());
  }
  return members.size() == 1 ? std::move(members.front()) : std::make_unique<Ensemble>(spec, std::move(members));
}

}  // namespace knurl
