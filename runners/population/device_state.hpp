// A task's saved state, as one block of a GPU's memory.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runners/population/staging.hpp"
#include "runners/tasks/task.hpp"

namespace knurl::population {

/// The rows of a replay or a rollout are large and seldom needed, so they move only when asked.
class DeviceState {
 public:
  /// The staging and the task must outlive it.
  DeviceState(const Gpu& gpu, Staging& staging, Task& task);

  /// Where the GPU has an array of the state, or a column of its rows, by the name that it is saved under.
  template <class T>
  void bind(T*& pointer, const std::string& name) const {
    pointer = static_cast<T*>(find(name));
  }
  /// Zeroed room that is no part of the state.
  template <class T>
  void reserve(T*& pointer, std::size_t count) {
    pointer = static_cast<T*>(scratch_.emplace_back(gpu_.allocate(std::max<std::size_t>(count, 1) * sizeof(T))).get());
  }
  /// Keeps one array at this place, and not in the block.
  void place(const std::string& name, Staging::Place at) { places_.at(name) = at; }
  /// On the GPU.
  [[nodiscard]] std::span<const std::byte> small_arrays() const { return small_arrays_; }

  /// Before the staging is uploaded. Rows go straight to the GPU.
  void stage(bool with_rows);
  /// After it is downloaded.
  void restore();
  /// After `restore`.
  void download_rows();

 private:
  [[nodiscard]] void* find(const std::string& name) const;
  /// Calls `use` with the part of each column that has been written: on the host, its size, and on the GPU.
  [[nodiscard]] Archive::RingKeeper for_columns(const std::function<void(void*, std::size_t, void*)>& use);

  const Gpu& gpu_;
  Task& task_;
  NamedArrays state_;
  std::map<std::string, Staging::Place> places_;
  std::span<const std::byte> small_arrays_;
  std::map<std::string, std::shared_ptr<void>> columns_;
  std::vector<std::shared_ptr<void>> scratch_;
};

}  // namespace knurl::population
