#include "runners/store/checkpoints/saved_model.hpp"

#include <fmt/format.h>

#include "runners/store/checkpoints/manifest.hpp"

namespace knurl {

SavedModel::SavedModel(const std::filesystem::path& run, std::optional<Checkpoint> wanted)
    : checkpoint(
          wanted.value_or(CheckpointFolder(run, Checkpoint::best).is_filled() ? Checkpoint::best : Checkpoint::last)) {
  const CheckpointFolder folder(run, checkpoint);
  if (!folder.is_filled()) throw InputError(fmt::format("{} has no {} checkpoint", run.string(), name_of(checkpoint)));
  read_newest(folder, [&](const Manifest& manifest) {
    model = manifest.read_arrays(model_name);
    std::tie(folder_, step, signature) = std::tie(manifest.folder, manifest.step, manifest.signature);
  });
}

supervised::Encoding SavedModel::encoding() const {
  return naming_file(folder_ / model_name, [&] { return supervised::encoding_from(model.encoding); });
}

void SavedModel::give_weights(const std::string& expected, const std::function<void(const NamedArrays&)>& take) const {
  if (expected != signature) {
    throw InputError(fmt::format("{}: it was trained on {}; this {} has {}", (folder_ / manifest_name).string(),
                                 signature, model.encoding.empty() ? "environment" : "config", expected));
  }
  naming_file(folder_ / model_name, [&] { take(model.arrays); });
}

}  // namespace knurl
