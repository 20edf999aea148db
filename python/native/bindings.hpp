// The parts of `knurl._core`. _core.pyi describes each function.
#pragma once

#include <nanobind/nanobind.h>

#include "runners/config/config.hpp"

namespace knurl::python {

void bind_learner(nanobind::module_& module);
void bind_plugins(nanobind::module_& module);
void bind_runs(nanobind::module_& module);

/// Its paths are relative to the working folder.
[[nodiscard]] config::Node tree_of(const std::string& json);
/// By the file's ending.
[[nodiscard]] ExportFormat export_format(const std::filesystem::path& file);

}  // namespace knurl::python
