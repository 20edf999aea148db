#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>

#include "core/files.hpp"
#include "core/parts.hpp"
#include "python/native/arrays.hpp"
#include "python/native/bindings.hpp"
#include "runners/config/parse.hpp"
#include "runners/config/sb3_names.hpp"
#include "runners/export/export.hpp"
#include "runners/formats/model_file.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/tensorboard/event_file.hpp"

namespace knurl::python {
namespace {

namespace fs = std::filesystem;

/// Knurl quotes files, which may hold any bytes.
void raise_error(PyObject* type, const std::string& text) {
  const auto size = static_cast<Py_ssize_t>(text.size());
  PyErr_SetObject(type, nb::steal(PyUnicode_DecodeUTF8(text.c_str(), size, "replace")).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const InputError& error) {
  raise_error(PyExc_ValueError, error.what());
} catch (const Error& error) {
  raise_error(PyExc_RuntimeError, error.what());
} catch (const fs::filesystem_error& error) {
  raise_error(PyExc_OSError, error.what());
}

void bind_files(nb::module_& module) {
  module.def("replace_file",
             [](const fs::path& file, const nb::bytes& bytes) { replace_file(file, {view_of(bytes)}); });
  module.def("to_safetensors",
             [](const NumpyArrays& arrays) { return bytes_of(to_safetensors({from_numpy(arrays)})); });
  module.def("from_safetensors",
             [](const nb::bytes& bytes) { return to_numpy(from_safetensors(view_of(bytes)).arrays); });

  using tensorboard::EventFile;
  nb::class_<EventFile>(module, "EventFile")
      .def("__init__",
           [](EventFile* self, const fs::path& folder, std::int64_t first_step) {
             std::int64_t newest = 0;
             for (const auto& [number, file] : events_files(folder)) newest = std::max(newest, number);
             new (self) EventFile(folder, newest + 1, first_step);
           })
      .def("write", [](EventFile& file, std::int64_t step, std::map<std::string, double> scalars) {
        file.write({.step = step, .scalars = std::move(scalars)});
      });
}

}  // namespace

config::Node tree_of(const std::string& json) { return config::parse(json, {"config", fs::current_path(), false}); }

ExportFormat export_format(const fs::path& file) {
  if (const auto format = format_of(file)) return *format;
  throw InputError(file.string() + " names no format; end it in .onnx, .h or .safetensors");
}

}  // namespace knurl::python

NB_MODULE(_core, module) {  // NOLINT
  using namespace knurl::python;
  nb::set_leak_warnings(false);  // A script may well exit with a model in hand.
  nb::register_exception_translator(translate);
  module.attr("__version__") = KNURL_VERSION;
  module.def("parts_folder", &knurl::parts_folder);
  module.def("sb3_names", [] {
    nb::list rows;
    for (const auto& [name, key, agent] : knurl::config::sb3_names) rows.append(nb::make_tuple(name, key, agent));
    return rows;
  });
  bind_files(module);
  bind_learner(module);
  bind_plugins(module);
  bind_runs(module);
}
