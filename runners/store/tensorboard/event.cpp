#include "runners/store/tensorboard/event.hpp"

#include <cmath>
#include <numeric>

#include "core/option.hpp"
#include "event.pb.h"

namespace knurl::tensorboard {
namespace {

events::Value& add_value(events::Event& message, const std::string& tag) {
  events::Value& value = *message.mutable_summary()->add_values();
  value.set_tag(tag);
  return value;
}

void fill(events::Histogram& message, const Histogram& histogram) {
  const std::vector<double>& counts = histogram.counts;
  message.set_least(histogram.least);
  message.set_most(histogram.most);
  message.set_count(std::accumulate(counts.begin(), counts.end(), 0.0));
  message.set_sum(histogram.sum);
  message.set_sum_of_squares(histogram.sum_of_squares);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const double share = static_cast<double>(i + 1) / static_cast<double>(counts.size());
    message.add_upper_edges(std::lerp(histogram.least, histogram.most, share));
    message.add_counts(counts[i]);
  }
}

void fill(events::Image& message, const Image& image) {
  message.set_height(static_cast<std::int32_t>(image.height));
  message.set_width(static_cast<std::int32_t>(image.width));
  message.set_channels(3);
  message.set_png(image.png);
}

void fill(events::Plugin& message, const Settings& settings) {
  message.set_name("hparams");
  for (const auto& [key, setting] : settings) {
    events::Setting& entry = *message.mutable_content()->mutable_start()->add_settings();
    entry.set_key(key);
    events::SettingValue& value = *entry.mutable_value();
    std::visit(
        Overloaded{[&](bool flag) { value.set_flag(flag); }, [&](const std::string& text) { value.set_text(text); },
                   [&](auto number) { value.set_number(static_cast<double>(number)); }},
        setting);
  }
}

}  // namespace

void knurl_encode_event(const Event& event, double time, std::string& bytes) {
  events::Event message;
  message.set_time(time);
  message.set_step(event.step);
  if (event.kind == Event::Kind::version) message.set_file_version("brain.Event:2");
  if (event.kind == Event::Kind::start) message.mutable_log()->set_status(1);
  for (const auto& [tag, scalar] : event.scalars) add_value(message, tag).set_scalar(static_cast<float>(scalar));
  for (const auto& [tag, histogram] : event.histograms) fill(*add_value(message, tag).mutable_histogram(), histogram);
  for (const auto& [tag, image] : event.images) fill(*add_value(message, tag).mutable_image(), image);
  if (!event.hyperparameters.empty()) {
    events::Value& value = add_value(message, "_hparams_/session_start_info");
    fill(*value.mutable_metadata()->mutable_plugin(), event.hyperparameters);
  }
  bytes = message.SerializeAsString();
}

}  // namespace knurl::tensorboard
