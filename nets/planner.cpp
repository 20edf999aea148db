// From a list of layers to a graph: names, links and residual blocks.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "nets/describe.hpp"
#include "nets/shapes.hpp"

namespace knurl {
namespace {

using From = Link::From;

bool is_plain_name(const std::string& name) {
  return name.size() <= 100 && std::ranges::all_of(name, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
         });
}

/// Factorised noise (Fortunato et al., 2018).
void add_noise(LayerPlan& layer, double sigma) {
  layer.is_noisy = true;
  for (ParameterPlan array : std::vector(layer.arrays)) {
    array.name += "_sigma";
    array.start = ParameterPlan::Start::constant;
    array.size = sigma / std::sqrt(static_cast<double>(layer.inputs()));
    layer.arrays.push_back(array);
  }
}

class Planner {
 public:
  Planner(const NetInput& input, const LayerTable& custom, bool adds_head, const NetChanges& changes)
      : plan_{input, {}, {}}, custom_(custom), changes_(changes) {
    if (adds_head) taken_.insert("head");
  }

  /// Returns the last one's outputs. `block` is empty, or the name of their block and a dot.
  Link add_all(const std::vector<Layer>& layers, Link previous, const std::string& block, const std::string& list) {
    for (std::size_t place = 0; place < layers.size(); ++place) {
      Layer layer = layers[place];
      const std::string key = fmt::format("{}.{}.{}", list, place, name_of(layer));
      const std::string name = claim_name(
          layer, list.ends_with("shortcut") ? fmt::format("shortcut_{}", place) : std::to_string(place), block, key);
      const bool feeds_recurrent =
          place + 1 < layers.size() && is_one_of<Lstm, Gru>(layers[place + 1]) && inputs_of(layers[place + 1]).empty();
      if (auto* lstm = std::get_if<Lstm>(&layer)) lstm->return_sequences |= feeds_recurrent;
      if (auto* gru = std::get_if<Gru>(&layer)) gru->return_sequences |= feeds_recurrent;

      std::vector<Link> links;
      for (const std::string& source : inputs_of(layer)) links.push_back(find(source, block, key + ".input"));
      if (links.empty()) links = {previous};
      try {
        const auto* residual = std::get_if<Residual>(&layer);
        previous = residual != nullptr ? add_block(*residual, name, links, key) : add_hidden(name, layer, links);
      } catch (const OptionError&) {
        throw;
      } catch (const InputError& error) {
        throw OptionError(key, fmt::format("in layer {}, {}", quote(name), error.what()));
      }
    }
    return previous;
  }

  Link add(const std::string& name, const Layer& options, std::vector<Link> links, std::size_t state_size = 0) {
    if (is_one_of<Conv2d, Conv2dTranspose, MaxPooling2d, AveragePooling2d>(options)) {
      for (Link& link : links) link = with_frames_as_channels(link, name);
    }
    LayerPlan layer{name, options, std::move(links)};
    layer.state_size = state_size;
    if (state_size > 0) layer.state_offset = plan_.state_size();
    if (auto* embedding = std::get_if<Embedding>(&layer.options); embedding != nullptr && !embedding->count) {
      embedding->count = count_ids(layer.links);
    }
    if (const auto* custom = std::get_if<CustomLayer>(&options)) {
      const auto found = custom_.find(custom->use);
      if (found == custom_.end() || !found->second) {
        throw InputError(fmt::format("this program has no layer of its own named {}", quote(custom->use)));
      }
      layer.code = found->second;
    }
    infer_shapes(layer);
    if (changes_.noise && std::holds_alternative<Dense>(options)) add_noise(layer, *changes_.noise);
    plan_.layers.push_back(std::move(layer));
    return link_to(plan_.layers.size() - 1);
  }

  NetPlan& plan() { return plan_; }

 private:
  /// Frames of a stack, or an axis that a reshape or a recurrent layer has made, are steps of time.
  [[nodiscard]] bool has_time_axis(const Link& link) const {
    const bool is_made = link.from == From::layer && is_one_of<Reshape, Lstm, Gru>(plan_.layers[link.index].options);
    return link.shape.size() > 1 && (plan_.input.has_steps || is_made);
  }

  /// Each level is a layer of its own.
  template <int Gates>
  Link add_carrying(const std::string& name, const Recurrent<Gates>& recurrent, std::vector<Link> links) {
    const auto size = static_cast<std::size_t>(recurrent.units) * (Gates == 4 ? 2 : 1);
    for (std::int64_t level = 1; level <= recurrent.layers; ++level) {
      const std::string own = level == recurrent.layers ? name : fmt::format("{}.level_{}", name, level - 1);
      if (own != name && !taken_.insert(own).second) throw InputError(fmt::format("{} is its own name", quote(own)));
      links = {add(own, Recurrent<Gates>{recurrent.units}, links, size)};
    }
    return links.front();
  }

  Link add_hidden(const std::string& name, Layer layer, const std::vector<Link>& links) {
    if (changes_.carries_state && !has_time_axis(links.front())) {
      if (const auto* lstm = std::get_if<Lstm>(&layer)) return add_carrying(name, *lstm, links);
      if (const auto* gru = std::get_if<Gru>(&layer)) return add_carrying(name, *gru, links);
    }
    Activation activation = Activation::linear;
    std::visit(
        [&](auto& kind) {
          if constexpr (requires { kind.l2; }) {
            if (changes_.normalizes) std::swap(activation, kind.activation);
          }
        },
        layer);
    Link link = add(name, layer, links);
    if (changes_.dropout > 0 && is_one_of<Dense>(layer)) {
      link = add(name + ".dropout", Dropout{changes_.dropout}, {link});
    }
    return activation == Activation::linear ? link : add(name + ".layer_norm", LayerNorm{activation}, {link});
  }

  std::string claim_name(const Layer& layer, const std::string& place, const std::string& block,
                         const std::string& key) {
    std::string name = std::visit([](const auto& kind) { return kind.name; }, layer);
    if (name.empty()) name = fmt::format("{}_{}", name_of(layer), place);
    if (!is_plain_name(name) || !taken_.insert(block + name).second) {
      throw OptionError(key + ".name", fmt::format("found {}; expected a name that no other layer or the head has, of "
                                                   "at most 100 letters, digits, dots, _ and -",
                                                   quote(name)));
    }
    if (plan_.layers.size() >= most_layers) {
      throw OptionError(key, fmt::format("is past the limit of {} layers", most_layers));
    }
    return block + name;
  }

  [[nodiscard]] Link link_to(std::size_t index) const {
    return {From::layer, index, plan_.layers[index].shape, plan_.layers[index].is_map};
  }

  [[nodiscard]] Link find(const std::string& name, const std::string& block, const std::string& key) const {
    std::vector<std::string> known = plan_.names();
    for (const std::string& whole : {block + name, name}) {
      auto found = std::ranges::find(known, whole);
      if (found == known.end()) continue;
      for (const char* added : {".dropout", ".layer_norm"}) {
        if (found + 1 != known.end() && found[1] == whole + added) ++found;
      }
      return link_to(static_cast<std::size_t>(found - known.begin()));
    }
    const std::vector<InputPart>& parts = plan_.input.parts;
    auto part = std::ranges::find(parts, name, &InputPart::name);
    if (part == parts.end()) part = std::ranges::find(parts, folded(name), [](auto& one) { return folded(one.name); });
    if (part != parts.end()) return {From::part, static_cast<std::size_t>(part - parts.begin()), part->shape};
    for (const InputPart& one : parts) known.push_back(one.name);
    throw OptionError(key, fmt::format("found {}, which is no feature or earlier layer; {}", quote(name),
                                       suggest_among(name, known)));
  }

  [[nodiscard]] std::int64_t count_ids(const std::vector<Link>& links) const {
    std::size_t count = 0;
    for (const Link& link : links) {
      for (std::size_t i = 0; i < plan_.input.parts.size(); ++i) {
        const bool is_read = link.from == From::row || (link.from == From::part && link.index == i);
        if (is_read) count = std::max(count, plan_.input.parts[i].ids);
      }
    }
    return static_cast<std::int64_t>(count);
  }

  /// A stack of pictures has its frames first, which a convolution would take for the height.
  Link with_frames_as_channels(const Link& link, const std::string& name) {
    const auto keeps_axes = [&](const Link& at) {
      return at.from == From::layer && is_one_of<Dropout, LayerNorm>(plan_.layers[at.index].options);
    };
    Link origin = link;
    while (keeps_axes(origin)) origin = plan_.layers[origin.index].links.front();
    const bool is_stack = origin.from == From::row || (origin.from == From::part && link.shape.size() > 3);
    if (!is_stack || !plan_.input.has_steps || link.shape.size() < 3) return link;
    return add(name + ".frames", ChannelsLast{}, {link});
  }

  Link add_block(const Residual& block, const std::string& name, const std::vector<Link>& links,
                 const std::string& key) {
    if (links.size() != 1 || block.layers.empty()) throw InputError("a block needs one input, and some layers");
    Link shortcut = links.front();
    const Link branch = add_all(block.layers, shortcut, name + ".", key + ".layers");
    shortcut = add_all(block.shortcut, shortcut, name + ".", key + ".shortcut");
    if (branch.shape != shortcut.shape && !block.shortcut.empty()) {
      throw InputError(fmt::format("its layers make {}, and its shortcut {}", branch.shape, shortcut.shape));
    }
    if (branch.shape != shortcut.shape) {
      const Shape before = shortcut.shape;
      if (!taken_.insert(name + ".projection").second) throw InputError("the name 'projection' is the block's own");
      shortcut = add(name + ".projection", projection(shortcut, branch.shape), {shortcut});
      if (branch.shape != shortcut.shape) {
        throw InputError(fmt::format("its layers make {} of {}, and the two cannot be added; give them padding: same",
                                     branch.shape, before));
      }
    }
    return add(name, Residual{{}, block.activation}, {branch, shortcut});
  }

  /// The least layer that gives the shortcut the branch's shape, as in ResNet.
  [[nodiscard]] Layer projection(const Link& from, const Shape& to) const {
    const auto width = static_cast<std::int64_t>(to.back());
    const std::size_t frames =
        from.from == From::row && plan_.input.has_steps && to.size() == 3 && from.shape.size() > 2;
    if (to.size() == 1 || from.shape.size() + 1 < to.size()) return Dense{width};
    std::vector<std::int64_t> strides;
    for (std::size_t axis = 0; axis + 1 < to.size(); ++axis) {
      strides.push_back(static_cast<std::int64_t>((from.shape[axis + frames] + to[axis] - 1) / to[axis]));
    }
    return to.size() == 2 ? Layer(Conv1d{width, {1}, strides}) : Layer(Conv2d{width, {1}, strides});
  }

  NetPlan plan_;
  const LayerTable& custom_;
  NetChanges changes_;
  std::set<std::string> taken_;
};

}  // namespace

NetPlan plan_net(const NetOptions& options, const NetInput& input, std::size_t outputs, const LayerTable& custom,
                 const NetChanges& changes) {
  const bool adds_head = options.head == Head::automatic;
  Planner planner(input, custom, adds_head, changes);
  const Link last = planner.add_all(options.layers, {From::row, 0, input.shape}, "", "net.layers");
  if (adds_head) {
    planner.add("head", Dense{static_cast<std::int64_t>(outputs)}, {last});
  } else if (options.layers.empty() || elements_in(last.shape) != outputs) {
    const std::string found = last.shape.size() == 1 ? std::to_string(last.shape[0]) : fmt::to_string(last.shape);
    throw OptionError("net.head", fmt::format("found none, so the layers must end in one with {} outputs; found {}",
                                              outputs, options.layers.empty() ? "no layer" : found));
  }

  NetPlan& plan = planner.plan();
  plan.layers.back().state_outputs = changes.state_outputs;
  plan.input_scale = options.input_scale;
  plan.members = static_cast<std::size_t>(options.ensemble);
  plan.output_layers = {plan.layers.size() - 1};
  if (!options.trainable.empty()) {
    const std::vector<bool> chosen = plan.matching(options.trainable, "net.trainable");
    for (std::size_t i = 0; i < chosen.size(); ++i) plan.layers[i].trains = chosen[i];
  }
  if (std::ranges::none_of(plan.layers, [](const LayerPlan& one) { return one.trains && one.parameters() > 0; })) {
    throw OptionError(options.trainable.empty() ? "net.layers" : "net.trainable", "leaves no weights to train");
  }
  return std::move(plan);
}

}  // namespace knurl
