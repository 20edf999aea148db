#include "runners/export/c/header.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "core/text.hpp"
#include "runners/export/c/source.hpp"
#include "supervised/readers/dates.hpp"

namespace knurl::c {
namespace {

using portable::Answer;
using portable::Type;

/// In its text, @ stands for the prefix, and $ for the same in capitals.
class Writer {
 public:
  explicit Writer(const portable::Model& model) : model_(model), answer_(model.answer) {}

  std::string write() && {
    Name x = add_steps(source_, model_.each_frame, add_inputs());
    if (!model_.each_frame.empty()) width_ = elements_in(model_.each_frame.back().to);
    if (model_.frames + model_.net.state_size() > 0) add_state();
    if (model_.frames > 0) x = add_steps(source_, model_.all_frames, made_relative(add_frame(x)));
    add_answer(with_last(add_steps(source_, model_.after_net, add_net(source_, model_, x))));

    for (const auto& [key, hash] : model_.sources) {
      usage_.push_back(fmt::format("It was trained on the {} whose hash is {}.", key, hash));
    }
    const std::string function =
        fmt::format("static inline {}@_predict({})", result_type_, fmt::join(parameters_, ", "));
    return fmt::format(
        "/* Written by knurl export. It is C99, allocates nothing and needs no library. */\n"
        "#ifndef KNURL_$_H\n#define KNURL_$_H\n\n#include <stddef.h>\n#include <stdint.h>\n\n"
        "{}\n/* {}\n   It needs up to about {} bytes of stack. */\n{};\n\n"
        "/* Nothing below is for callers. */\n\n{}{}\n{} {{\n{}}}\n\n#endif\n",
        declarations_, fmt::join(usage_, "\n   "), source_.stack_floats * sizeof(float), function, source_.constants,
        source_.routines, function, source_.body);
  }

 private:
  /// Returns one frame's row.
  Name add_inputs() {
    for (const portable::Input& input : model_.inputs) width_ += input.width();
    Name row = source_.buffer(width_);
    std::string members;
    std::size_t read = 0;
    std::size_t written = 0;
    for (const portable::Input& input : model_.inputs) {
      const Name raw = model_.is_agent ? fmt::format("(observation + {})", read) : add_member(input, members);
      if (model_.is_agent && model_.inputs.size() > 1) add_part(input, read);
      source_.copy(fmt::format("{} + {}", row, written), add_steps(source_, input.steps, raw),
                   input.width() - (input.marks_missing ? 1 : 0));
      const std::string is_missing = fmt::format("!({0}[0] >= 0 || {0}[0] < 0)", raw);
      if (input.marks_missing) source_.line("{}[{}] = {} ? 1.0f : 0.0f;", row, written + input.width() - 1, is_missing);
      for (std::size_t i = written; input.carries_forward && i < written + input.width(); ++i) {
        source_.line("if (state->has_begun && {}) {}[{}] = state->frames[{}];", is_missing, row, i,
                     (model_.frames - 1) * width_ + i);
      }
      read += elements_in(input.shape);
      written += input.width();
    }
    if (model_.is_agent) {
      declarations_ += fmt::format("#define $_OBSERVATION_SIZE {}\n", read);
      usage_.emplace_back("observation: the environment's own, with any parts at the offsets above.");
    } else {
      declarations_ += "typedef struct {\n" + members + "} @_input;\n\n";
      usage_.emplace_back("input: one row, in the data's own units.");
    }
    parameters_.emplace_back(model_.is_agent ? "const float *observation" : "const @_input *input");
    return row;
  }

  /// A dict's parts are sorted by key, which is seldom the order that its environment has.
  void add_part(const portable::Input& input, std::size_t offset) {
    std::string name = plain_word("part_" + input.name);
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
    while (!member_names_.insert(name).second) name += "_2";
    declarations_ +=
        fmt::format("#define $_{0}_OFFSET {1}\n#define $_{0}_SIZE {2}\n", name, offset, elements_in(input.shape));
  }

  /// What begins each name keeps it from being a keyword or a macro.
  Name add_member(const portable::Input& input, std::string& members) {
    const std::string word = "in_" + plain_word(input.name);
    std::string name = word;
    for (int number = 2; !member_names_.insert(name).second; ++number) {
      name = plain_word(word) + fmt::format("_{}", number);
    }
    if (input.type != Type::text) {
      const bool is_array = !input.shape.empty();
      members +=
          fmt::format("  float {}{};\n", name, is_array ? fmt::format("[{}]", fmt::join(input.shape, " * ")) : "");
      return fmt::format("({}input->{})", is_array ? "" : "&", name);
    }
    members += fmt::format("  const char *{};\n", name);
    if (input.calendar > 0) {
      const Name all = source_.buffer(supervised::calendar_size);
      source_.line("{}({}, input->{}, {:d});", source_.routine("calendar"), all, name, input.is_day_first);
      return fmt::format("({} + {})", all, supervised::calendar_size - input.calendar);
    }
    Name found = source_.buffer(1);
    source_.line("{}[0] = -1;", found);
    for (const portable::Spelling& spelling : input.spellings) {
      std::vector<std::string> pairs;
      for (const auto& [key, letters] : letters_by_key(spelling)) {
        for (const char32_t letter : letters) {
          if (key != std::u32string{letter}) pairs.insert(pairs.end(), {utf8_of({&letter, 1}), utf8_of(key)});
        }
      }
      add_search(found, name, spelling.keys, pairs);
    }
    add_search(found, name, input.places, {});
    return found;
  }

  void add_search(const Name& found, const std::string& member, const std::map<std::string, std::int64_t>& keys,
                  const std::vector<std::string>& pairs) {
    std::vector<std::string> texts;
    std::vector<std::int64_t> places;
    for (const auto& [text, place] : keys) {
      texts.push_back(text);
      places.push_back(place);
    }
    const std::array tables{source_.texts(texts), source_.wholes(places), pairs.empty() ? "0" : source_.texts(pairs)};
    source_.line("{0}[0] = {1}({0}[0], input->{2}, {3}, {4}, {5}, {6}, {7});", found, source_.routine("find"), member,
                 tables[0], tables[1], places.size(), tables[2], pairs.size() / 2);
  }

  /// As Batch does it. It declares each input's scale, for `with_last`.
  Name made_relative(const Name& frames) {
    if (model_.relative.empty()) return frames;
    Name x = source_.buffer(model_.frames * width_);
    source_.copy(x, frames, model_.frames * width_);
    scales_ = source_.buffer(width_);
    for (const supervised::RelativeInput& input : model_.relative) {
      source_.line("{0}[{1}] = {2}({3} + {1}, {4}, {5}, {6});", scales_, input.input, source_.routine("relative"), x,
                   model_.frames, width_, literal(input.least_scale));
      if (!input.keeps_level) continue;
      source_.line("{0}[{1}] = {2}[{1}] < -{3} ? -{3} : {2}[{1}] > {3} ? {3} : {2}[{1}];", x,
                   (model_.frames - 1) * width_ + input.input, frames, literal(supervised::most_level));
    }
    if (model_.anchors.empty()) source_.line("(void){};", scales_);
    return x;
  }

  Name with_last(const Name& outputs) {
    for (const supervised::Anchor& anchor : model_.anchors) {
      source_.line("{0}[{1}] = ({0}[{1}] * {2}[{3}] + state->frames[{4}]) * {5} + {6};", outputs, anchor.output,
                   scales_, anchor.input, (model_.frames - 1) * width_ + anchor.input,
                   literal(static_cast<float>(anchor.gain)), literal(static_cast<float>(anchor.shift)));
    }
    return outputs;
  }

  void add_state() {
    std::string members = "  int has_begun;\n";
    if (model_.frames > 0) members += fmt::format("  float frames[{} * {}];\n", model_.frames, width_);
    if (const std::size_t size = model_.net.state_size(); size > 0) {
      members += fmt::format("  float carried[{}];\n", size);
      source_.line("for (long i = 0; !state->has_begun && i < {}; ++i) state->carried[i] = 0;", size);
    }
    if (model_.frames == 0) source_.line("state->has_begun = 1;");
    declarations_ += fmt::format(
        "\ntypedef struct {{\n{}}} @_state;\n\n/* Call it before each {}.{} */\n"
        "static inline void @_reset(@_state *state) {{ state->has_begun = 0; }}\n\n",
        members, model_.is_agent ? "episode" : "series",
        model_.frames > 0 ? " The first frame then stands in for those before it." : "");
    parameters_.emplace(parameters_.begin(), "@_state *state");
    usage_.insert(usage_.begin(), "state: what it remembers of earlier calls, which this one adds to.");
  }

  Name add_frame(const Name& frame) {
    const std::size_t older = (model_.frames - 1) * width_;
    source_.line(
        "for (long i = 0; i < {0}; ++i) state->frames[i] = state->has_begun ? state->frames[i + {1}] : {2}[i % {1}];",
        older, width_, frame);
    source_.copy(fmt::format("state->frames + {}", older), frame, width_);
    source_.line("state->has_begun = 1;");
    return "state->frames";
  }

  void add_actor(const portable::Actor& actor, const Name& outputs) {
    const std::string type = actor.type == Type::whole ? "int32_t" : "float";
    const std::size_t width = actor.elements.size();
    declarations_ += fmt::format("#define $_MASK_SIZE {}\n#define $_VALUE_COUNT {}\n#define $_ACTION_SIZE {}\n",
                                 actor.mask_size, answer_.values, width);
    parameters_.insert(parameters_.end(), {"const uint8_t *mask", "float *values"});
    usage_.emplace_back("mask: null, or $_MASK_SIZE bytes, which are not 0 for the choices that are legal.");
    usage_.emplace_back(
        "values: null, or room for $_VALUE_COUNT numbers: each choice's probability, and each other element.");
    if (width > 1) {
      parameters_.push_back(type + " *action");
      usage_.emplace_back("action: room for the $_ACTION_SIZE numbers of the environment's own action.");
    } else {
      result_type_ = type + " ";
      usage_.emplace_back("Returns the environment's own action.");
      source_.line("{} action[1];", type);
    }
    const Name values = source_.buffer(answer_.values);
    std::size_t output = 0;
    std::size_t masked = 0;
    for (std::size_t i = 0; i < width; ++i) {
      const auto& [choices, low, high, is_masked] = actor.elements[i];
      const Name x = fmt::format("({} + {})", outputs, output);
      const Name y = fmt::format("({} + {})", values, output);
      output += std::max<std::size_t>(choices.size(), 1);
      if (choices.empty()) {
        const Name unit = actor.squashes
                              ? fmt::format("(float)(2 * {}(2 * (double){}[0]) - 1)", source_.routine("sigmoid"), x)
                              : x + "[0]";
        source_.line("{}[0] = {} + {} * {};", y, literal((low + high) / 2), literal((high - low) / 2), unit);
        source_.line("action[{0}] = {1}[0] = {1}[0] < {2} ? {2} : {1}[0] > {3} ? {3} : {1}[0];", i, y, literal(low),
                     literal(high));
        continue;
      }
      const Name mask =
          is_masked ? fmt::format("mask ? mask + {} : 0", std::exchange(masked, masked + choices.size())) : "0";
      const Name table = actor.type == Type::whole
                             ? source_.wholes(std::vector<std::int64_t>(choices.begin(), choices.end()))
                             : source_.reals(std::vector<float>(choices.begin(), choices.end()));
      source_.line("action[{}] = {}[{}({}, {}, {}, {})];", i, table, source_.routine("choose"), y, x, choices.size(),
                   mask);
    }
    source_.line("(void)mask;");
    source_.line("if (values) {}(values, 0, {}, 0, 1, {});", source_.routine("copy"), values, answer_.values);
    if (width == 1) source_.line("return action[0];");
  }

  void add_answer(const Name& outputs) {
    if (answer_.actor) return add_actor(*answer_.actor, outputs);
    if (model_.is_agent) {
      parameters_.emplace_back("const uint8_t *mask");
      usage_.emplace_back("mask: null, or $_VALUE_COUNT bytes, which are not 0 for the actions that are legal.");
    }
    declarations_ += fmt::format("#define $_VALUE_COUNT {}\n", answer_.values);
    parameters_.emplace_back("float *values");
    usage_.push_back(fmt::format("values: null, or room for $_VALUE_COUNT {}.", model_.is_agent ? "Q values"
                                                                                : answer_.steps.empty()
                                                                                    ? "probabilities"
                                                                                    : "numbers"));
    Name own = outputs;
    if (answer_.values > answer_.outputs) {
      own = source_.buffer(2);
      source_.line("{0}[0] = -{1}[0], {0}[1] = {1}[0];", own, outputs);
    }
    const Name values = add_steps(source_, answer_.steps, squashed(own));
    source_.line("if (values) {}(values, 0, {}, 0, 1, {});", source_.routine("copy"), values, answer_.values);
    if (answer_.box) add_box(*answer_.box, fmt::format("({} + {})", outputs, answer_.outputs));
    if (answer_.choices) {
      add_choice(*answer_.choices, own);
    } else if (answer_.values == 1) {
      result_type_ = "float ";
      usage_.emplace_back("Returns the value.");
      source_.line("return {}[0];", values);
    }
  }

  Name squashed(const Name& x) {
    if (answer_.squash == Answer::Squash::none) return x;
    Name y = source_.buffer(answer_.values);
    const bool is_sigmoid = answer_.squash == Answer::Squash::sigmoid;
    const bool is_softmax = answer_.squash == Answer::Squash::softmax;
    if (!is_softmax) {
      source_.line("for (long i = 0; i < {0}; ++i) {1}[i] = (float){2}{3}({2}(double){4}[i]);", answer_.values, y,
                   is_sigmoid ? "" : "-", source_.routine(is_sigmoid ? "sigmoid" : "softplus"), x);
    }
    if (!is_sigmoid) source_.line("{}({}, {}, {});", source_.routine("softmax"), y, is_softmax ? x : y, answer_.values);
    return y;
  }

  void add_box(const portable::Box& box, const Name& outputs) {
    parameters_.emplace_back("float *box");
    usage_.emplace_back("box: null, or room for 4 numbers, in the form of the data's boxes.");
    const Name sides = add_steps(source_, portable::box_steps(), outputs);
    const Shape& shape = model_.inputs[box.picture].shape;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::size_t size = box.format == DataOptions::BoxFormat::fractions ? 1 : shape[1 - axis];
      const auto end = [&](char order) {
        return fmt::format("({0}[{1}] {3} {0}[{2}] ? {0}[{1}] : {0}[{2}]) * {4}", sides, axis, axis + 2, order, size);
      };
      source_.line("if (box) box[{}] = {};", axis, end('<'));
      source_.line("if (box) box[{}] = {}{};", axis + 2, end('>'),
                   box.format == DataOptions::BoxFormat::xywh ? fmt::format(" - box[{}]", axis) : "");
    }
  }

  void add_choice(const portable::Choices& choices, const Name& scores) {
    const std::vector<double>& numbers = choices.numbers;
    const Name table = choices.type == Type::text ? source_.texts(choices.texts)
                       : choices.type == Type::whole
                           ? source_.wholes(std::vector<std::int64_t>(numbers.begin(), numbers.end()))
                           : source_.reals(std::vector<float>(numbers.begin(), numbers.end()));
    result_type_ = std::array{"float ", "int32_t ", "const char *"}.at(static_cast<std::size_t>(choices.type));
    usage_.emplace_back(model_.is_agent ? "Returns the environment's own action." : "Returns the label.");
    if (choices.width > 1) {
      result_type_ = "const " + result_type_ + "*";
      declarations_ += fmt::format("#define $_ACTION_SIZE {}\n", choices.width);
      usage_.back() += " It has $_ACTION_SIZE numbers.";
    }
    source_.line("return {}{}[{} * {}({}, {}, {})];", choices.width > 1 ? "&" : "", table, choices.width,
                 source_.routine("best"), scores, answer_.values, model_.is_agent ? "mask" : "0");
  }

  const portable::Model& model_;
  const Answer& answer_;
  Source source_;
  /// Of one frame, as it is so far.
  std::size_t width_ = 0;
  std::set<std::string> member_names_;
  Name scales_;
  std::string declarations_;
  std::vector<std::string> parameters_;
  std::vector<std::string> usage_;
  std::string result_type_ = "void ";
};

}  // namespace

std::string to_header(const portable::Model& model, const std::string& prefix) {
  std::string word = plain_word(prefix);
  if (word.empty() || std::isdigit(static_cast<unsigned char>(word[0])) != 0) word = plain_word("model_" + word);
  std::string capitals = word;
  std::ranges::transform(word, capitals.begin(), [](unsigned char letter) { return std::toupper(letter); });

  std::string header;
  for (const char letter : Writer(model).write()) {
    letter == '@' ? header += word : letter == '$' ? header += capitals : header += letter;
  }
  return header;
}

}  // namespace knurl::c
