#include "nets/torch/custom.hpp"

#include <ATen/TensorOperators.h>
#include <torch/csrc/autograd/custom_function.h>

namespace knurl::torch_backend {
namespace {

using torch::autograd::AutogradContext;

/// `tensors` are the input and then the parameters.
LayerRow row_of(at::TensorList tensors, std::int64_t row) {
  LayerRow one{elements_of(tensors[0], row), {}};
  for (const Tensor& parameter : tensors.slice(1)) one.parameters.emplace_back(elements_of(parameter));
  return one;
}

struct Call : torch::autograd::Function<Call> {
  static Tensor forward(AutogradContext* context, at::TensorList tensors, const LayerPlan* layer) {
    context->save_for_backward(tensors.vec());
    context->saved_data["code"] = static_cast<std::int64_t>(reinterpret_cast<std::intptr_t>(layer->code.get()));
    Tensor outputs = tensors[0].new_zeros(batch_of(tensors[0].size(0), layer->shape));
    for (std::int64_t row = 0; row < outputs.size(0); ++row) {
      layer->code->forward(row_of(tensors, row), elements_of(outputs, row));
    }
    return outputs;
  }

  static Tensors backward(AutogradContext* context, const Tensors& of_outputs) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the context holds only LibTorch's own types.
    const auto* code = reinterpret_cast<const LayerCode*>(context->saved_data["code"].toInt());
    const Tensors tensors = context->get_saved_variables();
    const Tensor incoming = of_outputs[0].contiguous();
    Tensors gradients;
    LayerGradients spans;
    for (const Tensor& tensor : tensors) {
      gradients.push_back(tensor.new_zeros(tensor.sizes()));
      if (gradients.size() > 1) spans.parameters.push_back(elements_of(gradients.back()));
    }
    for (std::int64_t row = 0; row < incoming.size(0); ++row) {
      spans.output = elements_of(incoming, row);
      spans.input = elements_of(gradients[0], row);
      code->backward(row_of(tensors, row), spans);
    }
    gradients.emplace_back();  // For `layer`.
    return gradients;
  }
};

}  // namespace

// A program's own code works on the host's memory, so on a GPU these wait.

Tensor run_custom(const LayerPlan& layer, const Tensors& arrays, const Tensor& x) {
  Tensors tensors{x.cpu().contiguous()};
  for (const Tensor& array : arrays) tensors.push_back(array.cpu());
  return Call::apply(at::TensorList(tensors), &layer).to(x.device());
}

Tensor custom_loss(const Loss& loss, const Tensor& outputs, const Tensor& targets) {
  const Tensor values = outputs.detach().cpu().contiguous();
  const Tensor wanted = targets.cpu().contiguous();
  const Tensor slopes = values.new_zeros(values.sizes());
  double sum = 0;
  for (std::int64_t row = 0; row < values.size(0); ++row) {
    sum += loss(elements_of(values, row), elements_of(wanted, row), elements_of(slopes, row));
  }
  // The product is 0, and has those slopes.
  return (((outputs - outputs.detach()) * moved_to(outputs.device(), slopes)).sum() + sum) / values.size(0);
}

}  // namespace knurl::torch_backend
