#include "host/table/module.hpp"

#include <dlfcn.h>

#include "cumix/error.hpp"

namespace cumix {

void* find_in_module(const std::string& name, const char* function, const std::string& need) {
  // The plug-ins of some MPI libraries look for its symbols among the global ones.
  void* const module =
      dlopen(("libcumix_" + name + ".so").c_str(), RTLD_NOW | (name == "mpi" ? RTLD_GLOBAL : RTLD_LOCAL));
  void* const found = module != nullptr ? dlsym(module, function) : nullptr;
  if (found == nullptr) {
    throw InputError(need + ", which this build of cumix lacks or cannot load (" + dlerror() +
                     "); docs/install.md says how to add it");
  }
  return found;
}

}  // namespace cumix
