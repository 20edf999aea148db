#include "envs/plugins/mujoco/physics.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

namespace knurl::plugins::mujoco {
namespace {

bool is_path(const std::string& name) { return name.find_first_of("./~") == 0; }

std::filesystem::path find_model(const std::string& name) {
  const char* home = std::getenv("HOME");
  std::filesystem::path file = is_path(name) ? std::filesystem::path(name) : gymnasium_models() / name;
  if (name.starts_with("~/") && home != nullptr) file = home + name.substr(1);
  if (is_regular_file(file)) return file;
  if (is_path(name)) {
    throw std::invalid_argument("xml_file: " + absolute(file).lexically_normal().string() + " is no file");
  }
  throw std::invalid_argument("xml_file: Gymnasium has no model " + name + "; for a file of your own, write ./" + name);
}

}  // namespace

Physics::Physics(const std::string& xml_file) {
  const std::string file = find_model(xml_file);
  std::array<char, 1024> problem{};
  is_quiet = !is_path(xml_file);  // The user cannot mend Gymnasium's models.
  model_.reset(mj_.mj_loadXML(file.c_str(), nullptr, problem.data(), problem.size()));
  is_quiet = false;
  if (!model_) {
    std::string words = problem.data();
    std::ranges::replace(words, '\n', ' ');
    throw std::invalid_argument("xml_file: " + file + ": " + words.erase(words.find_last_not_of(' ') + 1));
  }
  check_model();
  data_.reset(mj_.mj_makeData(model_.get()));
}

void Physics::check_model() const {
  const mjModel& model = *model_;
  if (model.nv == 0) throw std::invalid_argument("xml_file: the model has no joint, so nothing moves");
  if (model.nu == 0) throw std::invalid_argument("xml_file: the model has no actuator, so there is no action");
  for (int actuator = 0; actuator < model.nactuator; ++actuator) {
    const mjtBool* limited = model.actuator_ctrllimited + model.actuator_ctrladr[actuator];
    if (std::all_of(limited, limited + model.actuator_ctrlnum[actuator], std::identity())) continue;
    const char* name = mj_.mj_id2name(&model, mjOBJ_ACTUATOR, actuator);
    throw std::invalid_argument("xml_file: actuator " + (name != nullptr ? name : std::to_string(actuator)) +
                                " has no bounds; give it a ctrlrange");
  }
  if ((model.opt.enableflags & (mjENBL_SLEEP | mjENBL_IPC)) != 0 ||
      std::any_of(model.flex_ipc, model.flex_ipc + model.nflex, std::identity())) {
    throw std::invalid_argument(
        "xml_file: the model enables sleep or ipc, whose state MuJoCo cannot save; turn it off");
  }
}

int Physics::find(mjtObj type, const std::string& name, const std::string& option) const {
  if (const int id = mj_.mj_name2id(model_.get(), type, name.c_str()); id >= 0) return id;
  const mjtSize count = type == mjOBJ_BODY ? model_->nbody : type == mjOBJ_SENSOR ? model_->nsensor : model_->nkey;
  std::string known;
  for (int id = 0; id < count; ++id) {
    if (const char* other = mj_.mj_id2name(model_.get(), type, id)) (known += known.empty() ? "" : ", ") += other;
  }
  throw std::invalid_argument(option + " is '" + name + "'; the model names " + (known.empty() ? "none" : known));
}

void Physics::step() {
  mj_.mj_step(model_.get(), data_.get());
  for (int kind = 0; kind < mjNWARNING; ++kind) {
    const mjWarningStat& warning = data_->warning[kind];
    if (warning.number > 0) throw std::runtime_error(mj_.mju_warningText(kind, warning.lastinfo));
  }
}

}  // namespace knurl::plugins::mujoco
