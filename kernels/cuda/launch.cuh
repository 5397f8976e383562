// Launching a kernel that takes one struct, and choosing among the instances of its template.
#pragma once

#include <type_traits>

#include "kernels/runtime.h"

namespace fp4 {

template <class Parameters>
fp4_status launch_kernel(fp4_device *device, void (*kernel)(Parameters), Parameters parameters,
                         fp4_launch launch, fp4_error *error) {
    launch.kernel = reinterpret_cast<const void *>(kernel);
    launch.parameters = &parameters;
    return device->runtime->launch(device, &launch, error);
}

template <int>
struct Size {};

// The kernel that `instance` gives for whichever of SIZES equals `size`. If none does, it is null,
// and its launch fails.
template <int... SIZES, class Instance>
auto instance_for(int size, Instance instance) {
    std::common_type_t<decltype(instance(Size<SIZES>{}))...> kernel = nullptr;
    ((kernel = size == SIZES ? instance(Size<SIZES>{}) : kernel), ...);
    return kernel;
}

} // namespace fp4
