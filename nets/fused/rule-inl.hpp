// One optimizer step of some weights, for vectors on a CPU and for single numbers on a GPU. Whoever includes it gives
// `Vec`, KNURL_STEP, and `load`, `store`, `every`, `root`, `mul_add` and `less_product`.

template <Update::Rule Rule>
KNURL_STEP void step_weights(const Update& step, float* weights, Vec gradient, float* first, float* second) {
  using enum Update::Rule;
  const Vec weight = load(weights);
  gradient = mul_add(weight, every(step.coupled_decay), gradient * every(step.gradient_scale));

  Vec divisor = every(0);
  if constexpr (Rule == adam || Rule == rmsprop) {
    const Vec square = mul_add(load(second), every(step.second_decay), gradient * every(step.second_gain) * gradient);
    store(square, second);
    divisor = mul_add(root(square), every(step.root_scale), every(step.epsilon));
  }
  if constexpr (Rule == rmsprop) gradient = gradient / divisor;

  Vec direction = gradient;
  if (Rule == adam || step.first_decay != 0) {
    direction = mul_add(load(first), every(step.first_decay), gradient * every(step.first_gain));
    store(direction, first);
  }
  if constexpr (Rule == nesterov) direction = mul_add(direction, every(step.first_decay), gradient);
  if constexpr (Rule == adam) direction = direction / divisor;
  store(less_product(weight * every(step.shrink), direction, every(step.step_size)), weights);
}
