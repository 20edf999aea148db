// The descriptions of `env` and `eval.env`.
#pragma once

#include "core/option.hpp"
#include "knurl/envs/options.hpp"

namespace knurl {

[[nodiscard]] Section describe(EnvOptions& options);
[[nodiscard]] Section describe(Wrapper& wrapper);

/// For options that hold only what differs from another environment's.
[[nodiscard]] Section describe_changes(EnvOptions& changes, const EnvOptions& base);

/// Where `changes` names an environment, it has none of `base`'s options or keys. Throws OptionError, with a key inside
/// `changes`, if the two do not go together.
[[nodiscard]] EnvOptions with_changes(const EnvOptions& base, const EnvOptions& changes);

[[nodiscard]] Section describe(CurriculumStage& stage, const EnvOptions& env);
/// With the options of that stage of its curriculum; or past the last one, as it is.
[[nodiscard]] EnvOptions in_stage(const EnvOptions& env, std::size_t stage);

}  // namespace knurl
