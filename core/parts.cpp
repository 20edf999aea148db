#include "core/parts.hpp"

#include <dlfcn.h>

namespace knurl {
namespace {

namespace fs = std::filesystem;

// Found while the library loads: the loader may know it by a relative path, and programs change folder.
const fs::path library_folder = [] {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&parts_folder), &info);
  return fs::weakly_canonical(info.dli_fname).parent_path();
}();

}  // namespace

fs::path parts_folder() { return library_folder / "knurl"; }

void* load_function(const fs::path& library, const char* name) {
  // Never closed: a library may have started threads or registered exit handlers.
  void* handle = dlopen(fs::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw InputError(dlerror());
  return dlsym(handle, name);
}

}  // namespace knurl
