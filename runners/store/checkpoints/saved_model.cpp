#include "runners/store/checkpoints/saved_model.hpp"

#include <fmt/format.h>

#include "runners/store/checkpoints/manifest.hpp"

namespace knurl {

SavedModel::SavedModel(const std::filesystem::path& run, std::optional<Checkpoint> wanted)
    : checkpoint(
          wanted.value_or(CheckpointFolder(run, Checkpoint::best).is_filled() ? Checkpoint::best : Checkpoint::last)) {
  const CheckpointFolder folder(run, checkpoint);
  if (!folder.is_filled()) throw InputError(fmt::format("{} has no {} checkpoint", run.string(), name_of(checkpoint)));
  const std::string problem = read_newest(folder, [&](const Manifest& manifest) { read(manifest); });
  if (!problem.empty()) warnings.push_back(problem);
  if (!provenance) provenance = Provenance::of(run);
}

void SavedModel::read(const Manifest& manifest) {
  model = manifest.read_arrays(model_name);
  rows_ = manifest.checksums.contains(rows_name) ? manifest.read_arrays(rows_name) : ModelFile();
  provenance = Provenance::in(manifest);
  std::tie(folder_, step, signature) = std::tie(manifest.folder, manifest.step, manifest.signature);
}

supervised::Encoding SavedModel::encoding() const {
  supervised::Encoding found =
      naming_file(folder_ / model_name, [&] { return supervised::encoding_from(model.encoding); });
  if (!rows_.encoding.empty()) {
    found.seen =
        naming_file(folder_ / rows_name, [&] { return supervised::seen_rows_from(rows_.encoding, rows_.arrays); });
  }
  return found;
}

void SavedModel::give_weights(const std::string& expected, const std::function<void(const NamedArrays&)>& take) const {
  if (expected != signature) {
    throw InputError(fmt::format("{}: it was trained on {}; this {} has {}", (folder_ / manifest_name).string(),
                                 signature, model.encoding.empty() ? "environment" : "config", expected));
  }
  naming_file(folder_ / model_name, [&] { take(model.arrays); });
}

}  // namespace knurl
