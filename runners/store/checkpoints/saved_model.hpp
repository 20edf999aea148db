// The model in one of a run's checkpoints.
#pragma once

#include <functional>
#include <optional>

#include "runners/formats/model_file.hpp"
#include "runners/store/checkpoints/checkpoint_folder.hpp"
#include "runners/store/provenance.hpp"
#include "supervised/data/encoding.hpp"

namespace knurl {

/// It is read whole, and checked.
class SavedModel {
 public:
  /// By default `best`, or `last` where nothing was evaluated.
  SavedModel(const std::filesystem::path& run, std::optional<Checkpoint> wanted);

  /// One checkpoint's.
  explicit SavedModel(const Manifest& manifest) { read(manifest); }

  /// An agent's weights, from no run.
  SavedModel(NamedArrays weights, const EnvSpec& env)
      : signature(env.signature()), model{std::move(weights)}, provenance(Provenance{.env = env}) {}

  /// A supervised model's.
  [[nodiscard]] supervised::Encoding encoding() const;
  /// Throws InputError unless it was trained with that signature, and `take` accepts its weights.
  void give_weights(const std::string& expected, const std::function<void(const NamedArrays&)>& take) const;

  Checkpoint checkpoint = Checkpoint::last;
  std::int64_t step = 0;
  std::string signature;
  ModelFile model;
  std::optional<Provenance> provenance;
  /// Of a damaged checkpoint that was passed over.
  std::vector<std::string> warnings;

 private:
  void read(const Manifest& manifest);

  ModelFile rows_;
  std::filesystem::path folder_;
};

}  // namespace knurl
