// Users' families and gates, compiled as CUDA. nvcc builds this for a GPU, and the C++ compiler for the executor.

#include "tests/api/extensions.hpp"

namespace cumix::testing {

Extensions cuda_extensions() { return {make_family<FullPoisson<0>>(), make_family<Fisher>(), make_gate<Steeper>()}; }

}  // namespace cumix::testing
