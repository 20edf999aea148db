#include "tools/cli/stored_runs.hpp"

#include <fmt/format.h>

#include "runners/store/run_folder.hpp"
#include "runners/store/run_names.hpp"
#include "tools/compare/stored_run.hpp"

namespace knurl::cli {

LocalRuns::LocalRuns(const std::filesystem::path& given, const std::function<bool()>& should_stop, Need need)
    : path_(given), needs_weights_(need == Need::one_run || need == Need::any_runs) {
  if (!is_store_address(given)) return;
  const ObjectStore store(given, should_stop);
  folder_.emplace();
  const std::string address = store.address().substr(0, store.address().find_last_not_of(':') + 1);
  path_ = folder_->path() / "runs" / folder_name(address.substr(address.find_last_of("/:") + 1));
  reader_.emplace(store, folder_->path() / "objects", false);
  if (!refresh()) throw InputError(store.address() + ": the store has no run there");
  if (need == Need::any_runs || need == Need::any_scores || exists(config_file(path_))) return;
  const std::vector<std::filesystem::path> runs = find_runs(path_);
  throw InputError(fmt::format("{0} holds {1} runs; name one, such as {0}/{2}", store.address(), runs.size(),
                               runs.empty() ? "NAME" : runs.front().lexically_relative(path_).string()));
}

bool LocalRuns::refresh() const {
  return reader_.value().copy_to(path_, [&](const Snapshot& /*snapshot*/, const std::string& file) {
    return !file.starts_with("checkpoints/replay/") && (needs_weights_ || !file.ends_with(".safetensors"));
  });
}

}  // namespace knurl::cli
