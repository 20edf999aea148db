// MuJoCo's C library and Gymnasium's models, found in the user's Python. The library is loaded on first use, so a
// run of another bundled environment neither waits for it nor needs it.
#pragma once

#include <mujoco/mujoco.h>

#include <filesystem>

namespace knurl::plugins::mujoco {

#define KNURL_MUJOCO_FUNCTIONS(X) \
  X(mj_deleteData)                \
  X(mj_deleteModel)               \
  X(mj_forward)                   \
  X(mj_getState)                  \
  X(mj_id2name)                   \
  X(mj_kinematics)                \
  X(mj_loadXML)                   \
  X(mj_makeData)                  \
  X(mj_name2id)                   \
  X(mj_resetDataKeyframe)         \
  X(mj_rnePostConstraint)         \
  X(mj_setState)                  \
  X(mj_stateSize)                 \
  X(mj_step)                      \
  X(mju_setLogHandler)            \
  X(mju_warningText)

/// Where MuJoCo would end the process, these throw std::runtime_error.
struct Library {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a member's name.
#define KNURL_DECLARE(name) decltype(&::name) name = nullptr;
  KNURL_MUJOCO_FUNCTIONS(KNURL_DECLARE)
#undef KNURL_DECLARE
};

/// While it is set, this thread prints none of MuJoCo's warnings.
inline thread_local bool is_quiet = false;

/// These two throw std::runtime_error, with what to install.
[[nodiscard]] const Library& library();
[[nodiscard]] std::filesystem::path gymnasium_models();

}  // namespace knurl::plugins::mujoco
