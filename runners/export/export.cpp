#include "runners/export/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/files.hpp"
#include "nets/describe.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/write.hpp"
#include "runners/export/c/header.hpp"
#include "runners/export/onnx/model.hpp"
#include "runners/store/outputs.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/saved_config.hpp"
#include "runners/tasks/evaluator.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

template <class Kind>
bool is(const auto& variant) {
  return std::holds_alternative<Kind>(variant);
}

void check_holds(ExportFormat format, const Experiment& experiment, const NetPlan& net) {
  if (format == ExportFormat::safetensors) return;
  const bool is_c = format == ExportFormat::c;
  const auto refuse = [&](const std::string& what, bool suits_onnx) {
    return InputError(fmt::format("{} cannot hold {}; export {}safetensors", is_c ? "a C header" : "ONNX", what,
                                  suits_onnx ? "onnx or " : ""));
  };
  if (!is_c && !onnx::is_built()) throw InputError("Knurl was built without protobuf, which ONNX needs");
  for (const LayerPlan& layer : net.layers) {
    const bool is_custom = is<CustomLayer>(layer.options);
    if (!is_custom && (!is_c || layer.state_size > 0 || c::holds(layer.options))) continue;
    throw refuse(fmt::format("the {} layer {}", name_of(layer.options), quote(layer.name)), !is_custom);
  }
  if (std::ranges::count_if(experiment.env.wrappers, is<StackFrames, Wrapper>) > 1) {
    throw refuse("stack_frames twice", false);
  }
  if (is_c && std::ranges::any_of(experiment.data.transforms, is<ResizePictures, DataTransform>)) {
    throw refuse("the resize transform, which takes pictures of any size", true);
  }
}

/// What a config lists is written unasked, so another run's export, or one that has been edited, must stay.
void check_listed(const fs::path& file, const fs::path& run, bool is_in_run) {
  check_output(file, is_export);
  if (is_in_run || run.empty() || !is_regular_file(file) || is_empty(file) || is_export_of(run, file)) return;
  throw InputError(file.string() + " is another run's export, or has been edited; remove it, or choose another file");
}

/// The file, or else the first of its folders that would have to be made.
fs::path first_missing(fs::path file) {
  while (!exists(file.parent_path())) file = file.parent_path();
  return file;
}

/// What it takes to build the same model elsewhere, and none of the run's paths.
std::string recipe_of(const Experiment& experiment) {
  const Json all = config::to_json(experiment);
  Json recipe;
  for (const char* place : {"/task", "/agent", "/env/wrappers", "/data/transforms", "/net/layers", "/net/head",
                            "/net/input_scale", "/net/ensemble", "/loss"}) {
    if (const Json::json_pointer key(place); all.contains(key)) recipe[key] = all[key];
  }
  if (recipe.contains("agent")) recipe["agent"].erase("demonstrations");
  return dump(recipe);
}

std::string bytes_of(const ExportOptions& options, const Experiment& experiment, const SavedModel& saved) {
  if (options.format == ExportFormat::safetensors) {
    return to_safetensors(saved.model,
                          {{"format", "pt"},
                           {"knurl.config", recipe_of(experiment)},
                           {"knurl.signature", saved.signature},
                           {"knurl.sources", dump(saved.provenance ? saved.provenance->sources : Sources())}});
  }
  portable::Model model = experiment.task == TaskType::agent
                              ? portable::agent_model(experiment, model_of_team(saved, experiment))
                              : portable::supervised_model(experiment, saved);
  check_holds(options.format, experiment, model.net);
  if (const double scale = model.net.input_scale; scale != 1) {
    (model.frames > 0 ? model.all_frames : model.each_frame)
        .push_back({portable::Affine().add(0, scale), {model.net.inputs()}});
  }
  if (options.format == ExportFormat::onnx) return onnx::to_bytes(model);
  return c::to_header(model, options.prefix.empty() ? options.out.stem().string() : options.prefix);
}

}  // namespace

std::optional<ExportFormat> format_of(const fs::path& file) {
  for (const ExportFormat format : {ExportFormat::onnx, ExportFormat::safetensors, ExportFormat::c}) {
    if (file.extension() == export_file({}, format).extension()) return format;
  }
  return std::nullopt;
}

void check_exports(const Experiment& experiment, const NetPlan& net, const fs::path& run) {
  std::set<fs::path> files;
  for (std::size_t i = 0; i < experiment.exports.size(); ++i) {
    const ExportOptions& options = experiment.exports[i];
    try {
      check_holds(options.format, experiment, net);
      const fs::path out = absolute(options.out.empty() ? export_file(run, options.format) : options.out);
      if (!files.insert(out.lexically_normal()).second) throw InputError("another has the same file; give it an out");
      if (const auto meant = format_of(out); meant && meant != options.format) {
        throw InputError(fmt::format("its file ends in {}, and its format is {}; set format to {}",
                                     out.extension().string(), name_of(options.format), name_of(*meant)));
      }
      const std::vector<fs::path> own = files_of_run(place_of(run / "."));
      if (!run.empty() && std::ranges::count(own, weakly_canonical(out)) > 0) {
        throw InputError(out.string() + " is part of the run; choose another file");
      }
      if (exists(out) && (!run.empty() || !options.out.empty())) check_listed(out, run, options.out.empty());
      if (!options.out.empty()) check_output(first_missing(out), is_export);
    } catch (const InputError& error) {
      throw OptionError(fmt::format("exports.{}", i), error.what());
    }
  }
}

void write_exports(const Experiment& experiment, const SavedModel& saved, const fs::path& run,
                   const LoadCallbacks& callbacks) {
  for (ExportOptions options : experiment.exports) {
    const bool is_in_run = options.out.empty();
    if (is_in_run) options.out = export_file(run, options.format);
    fs::create_directories(absolute(options.out).parent_path());
    const std::string bytes = bytes_of(options, experiment, saved);
    try {
      check_listed(options.out, run, is_in_run);
    } catch (const InputError& error) {
      throw Error(fmt::format("{}. The run is saved, and `knurl export` can write it", error.what()));
    }
    if (!is_in_run) record_export(run, options.out, bytes);
    replace_file(options.out, {bytes});
    callbacks.note("Exported " + options.out.string());
  }
}

void write_export(const ExportOptions& options, const Experiment& experiment, const SavedModel& saved) {
  if (!options.prefix.empty() && options.format != ExportFormat::c) throw InputError("only a C header takes a prefix");
  check_output(options.out, is_export);
  replace_file(options.out, {bytes_of(options, experiment, saved)});
}

Exported export_model(const fs::path& run, const ExportRequest& request) {
  if (request.out.empty()) throw InputError("ExportRequest::out is empty; expected the file to write");
  Exported exported;
  const auto of_config =
      use_saved_config(run, request.overrides, request.extensions, [&](const Experiment& experiment) {
        const SavedModel saved(run, request.checkpoint);
        write_export({request.format, request.out, request.prefix}, experiment, saved);
        exported = {saved.checkpoint, saved.step, saved.warnings};
        if (saved.provenance) {
          std::ranges::move(saved.provenance->warnings_for(sources_of(experiment.env)),
                            std::back_inserter(exported.warnings));
        }
      });
  std::ranges::copy(of_config, std::back_inserter(exported.warnings));
  return exported;
}

}  // namespace knurl
