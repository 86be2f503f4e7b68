#include <cstdlib>

namespace {

/// By default GCC's OpenMP threads spin for milliseconds at each barrier. A search has thousands of short passes, so
/// when anything else wants a core that makes it tens of times slower. A short spin costs nothing on an idle machine.
[[gnu::constructor(101)]] void shorten_spinning() {
  if (std::getenv("OMP_WAIT_POLICY") == nullptr) {
    setenv("GOMP_SPINCOUNT", "500", 0);
  }
}

}  // namespace
