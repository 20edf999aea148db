#include "tools/cli/stored_runs.hpp"

#include "runners/store/run_names.hpp"

namespace knurl::cli {

LocalRuns::LocalRuns(const std::filesystem::path& given, const std::function<bool()>& should_stop, bool needs_weights)
    : path_(given), needs_weights_(needs_weights) {
  if (!is_store_address(given)) return;
  const ObjectStore store(given, should_stop);
  folder_.emplace();
  const std::string address = store.address().substr(0, store.address().find_last_not_of(':') + 1);
  path_ = folder_->path() / "runs" / folder_name(address.substr(address.find_last_of("/:") + 1));
  reader_.emplace(store, folder_->path() / "objects", false);
  if (!refresh()) throw InputError(store.address() + ": the store has no run there");
}

bool LocalRuns::refresh() const {
  return reader_.value().copy_to(path_, [&](const Snapshot& /*snapshot*/, const std::string& file) {
    return !file.starts_with("checkpoints/replay/") && (needs_weights_ || !file.ends_with(".safetensors"));
  });
}

}  // namespace knurl::cli
