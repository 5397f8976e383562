// What load_inline's sources get in place of torch/extension.h: the part of PyTorch's C++ interface
// that launching a kernel takes, and HIP's calls that allocate or wait. A Tensor holds the Python
// object and asks it everything. A launch has ended when it returns, so nothing has to wait.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

// Optimizing the host's code would be most of the time that a build takes.
#pragma clang optimize off

#include <iostream>
#include <map>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <sstream>

namespace py = pybind11;

extern "C" __attribute__((visibility("default"))) void fp4lab_use_stream(hipStream_t stream) {
    fp4::model::default_stream = stream;
}

namespace at {

template <class... Words>
[[noreturn]] void fail(const Words &...words) {
    std::ostringstream text;
    (text << ... << words);
    throw std::runtime_error(text.str());
}

#define TORCH_CHECK(condition, ...)                                                                \
    ((condition) ? void() : at::fail("TORCH_CHECK(" #condition ") " __VA_OPT__(, ) __VA_ARGS__))
#define AT_ASSERTM TORCH_CHECK
#define C10_HIP_CHECK(call) TORCH_CHECK((call) == hipSuccess)
#define C10_CUDA_CHECK C10_HIP_CHECK
#define AT_CUDA_CHECK C10_HIP_CHECK
#define C10_HIP_KERNEL_LAUNCH_CHECK() C10_HIP_CHECK(hipGetLastError())
#define C10_CUDA_KERNEL_LAUNCH_CHECK C10_HIP_KERNEL_LAUNCH_CHECK

inline py::object in_torch(const char *name) {
    return py::module_::import("torch").attr(name);
}

using BFloat16 = fp4::model::Narrow<FP4_BF16, 2>;
using Half = fp4::model::Narrow<FP4_F16, 2>;
struct Float8_e4m3fn {
    uint8_t x;
};
struct Float8_e8m0fnu {
    uint8_t x;
};
struct Float4_e2m1fn_x2 {
    uint8_t val_;
};

// The type in C++, and its names in C++ and in Python.
// clang-format off
#define FP4_SCALAR_TYPES(X) \
    X(uint8_t, Byte, uint8) \
    X(int8_t, Char, int8) \
    X(int16_t, Short, int16) \
    X(int, Int, int32) \
    X(int64_t, Long, int64) \
    X(at::Half, Half, float16) \
    X(float, Float, float32) \
    X(double, Double, float64) \
    X(bool, Bool, bool) \
    X(at::BFloat16, BFloat16, bfloat16) \
    X(uint16_t, UInt16, uint16) \
    X(uint32_t, UInt32, uint32) \
    X(at::Float8_e4m3fn, Float8_e4m3fn, float8_e4m3fn) \
    X(at::Float8_e8m0fnu, Float8_e8m0fnu, float8_e8m0fnu) \
    X(at::Float4_e2m1fn_x2, Float4_e2m1fn_x2, float4_e2m1fn_x2)
// clang-format on

#define FP4_ENUMERATOR(type, name, python) name,
#define FP4_PYTHON_NAME(type, name, python) #python,
#define FP4_CONSTANTS(type, name, python)                                                          \
    constexpr ScalarType k##name = ScalarType::name;                                               \
    constexpr ScalarType scalar_type_of(const type *) {                                            \
        return k##name;                                                                            \
    }

enum class ScalarType { FP4_SCALAR_TYPES(FP4_ENUMERATOR) };
inline const char *const python_names[] = {FP4_SCALAR_TYPES(FP4_PYTHON_NAME)};
FP4_SCALAR_TYPES(FP4_CONSTANTS)
constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
constexpr ScalarType kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
using Dtype = ScalarType;

inline py::object in_torch(ScalarType type) {
    return in_torch(python_names[int(type)]);
}

inline std::ostream &operator<<(std::ostream &out, ScalarType type) {
    return out << python_names[int(type)];
}

enum DeviceType { kCPU, kCUDA, kHIP = kCUDA };

struct Device {
    Device(DeviceType kind = kCUDA, int = 0) : kind(kind) {}
    Device(const char *) : Device() {}
    DeviceType type() const { return kind; }
    bool is_cuda() const { return kind == kCUDA; }
    int index() const { return 0; }
    bool operator==(const Device &) const = default;
    DeviceType kind;
};

struct TensorOptions {
    TensorOptions(ScalarType type = kFloat) : type(type) {}
    TensorOptions(Device) : TensorOptions() {}
    TensorOptions(DeviceType) : TensorOptions() {}
    TensorOptions dtype(ScalarType other) const { return other; }
    TensorOptions device(Device, int = 0) const { return *this; }
    TensorOptions requires_grad(bool) const { return *this; }
    ScalarType type;
};

inline TensorOptions dtype(ScalarType type) {
    return type;
}
inline TensorOptions device(Device device) {
    return device;
}

struct IntArrayRef : std::vector<int64_t> {
    IntArrayRef(std::initializer_list<int64_t> sizes) : vector(sizes) {}
    IntArrayRef(const vector &sizes) : vector(sizes) {}
    IntArrayRef(int64_t size) : vector(1, size) {}
    vector vec() const { return *this; }
    py::list list() const { return py::cast(vec()); }
};

struct Tensor {
    template <class Result = Tensor, class... Arguments>
    Result ask(const char *method, const Arguments &...arguments) const {
        TORCH_CHECK(defined());
        return object.attr(method)(arguments...).template cast<Result>();
    }

#define FP4_METHOD(result, name)                                                                   \
    template <class... Arguments>                                                                  \
    result name(const Arguments &...arguments) const {                                             \
        return ask<result>(#name, arguments...);                                                   \
    }
#define FP4_SHAPING_METHOD(name)                                                                   \
    Tensor name(IntArrayRef sizes) const {                                                         \
        return ask(#name, sizes.list());                                                           \
    }
    FP4_METHOD(int64_t, size);
    FP4_METHOD(int64_t, stride);
    FP4_METHOD(int64_t, dim);
    FP4_METHOD(int64_t, numel);
    FP4_METHOD(int64_t, element_size);
    FP4_METHOD(int64_t, get_device);
    FP4_METHOD(bool, is_contiguous);
    FP4_METHOD(Tensor, contiguous);
    FP4_METHOD(Tensor, clone);
    FP4_METHOD(Tensor, zero_);
    FP4_METHOD(Tensor, fill_);
    FP4_METHOD(Tensor, copy_);
    FP4_METHOD(Tensor, add_);
    FP4_METHOD(Tensor, narrow);
    FP4_METHOD(Tensor, select);
    FP4_METHOD(Tensor, transpose);
    FP4_METHOD(Tensor, t);
    FP4_METHOD(Tensor, flatten);
    FP4_METHOD(Tensor, squeeze);
    FP4_METHOD(Tensor, unsqueeze);
    FP4_METHOD(Tensor, cpu);
    FP4_SHAPING_METHOD(view);
    FP4_SHAPING_METHOD(reshape);
    FP4_SHAPING_METHOD(permute);
    FP4_SHAPING_METHOD(sum);

    bool defined() const {
        return bool(object);
    }
    bool is_cuda() const {
        return true;
    }
    Device device() const {
        return {};
    }
    IntArrayRef sizes() const {
        return ask<std::vector<int64_t>>("size");
    }
    IntArrayRef strides() const {
        return ask<std::vector<int64_t>>("stride");
    }
    size_t nbytes() const {
        return numel() * element_size();
    }
    TensorOptions options() const {
        return scalar_type();
    }
    ScalarType dtype() const {
        return scalar_type();
    }
    Tensor view(ScalarType type) const {
        return ask("view", in_torch(type));
    }
    Tensor to(TensorOptions to) const {
        return ask("to", in_torch(to.type));
    }
    Tensor to(Device) const {
        return *this;
    }
    Tensor to(DeviceType) const {
        return *this;
    }
    Tensor operator[](int64_t index) const {
        return select(0, index);
    }
    Tensor slice(int64_t dim, int64_t start = 0, int64_t end = INT64_MAX, int64_t step = 1) const {
        return in_torch("ops")
            .attr("aten")
            .attr("slice")(*this, dim, start, end, step)
            .cast<Tensor>();
    }

    ScalarType scalar_type() const {
        for (size_t i = 0; i < std::size(python_names); i++)
            if (in_torch(ScalarType(i)).is(object.attr("dtype")))
                return ScalarType(i);
        return ScalarType(-1);
    }

    template <class T = void>
    T *data_ptr() const {
        if constexpr (!std::is_void_v<T>)
            if (ScalarType wanted = scalar_type_of((T *)nullptr); scalar_type() != wanted)
                fail("expected scalar type ", wanted, " but found ", scalar_type());
        return reinterpret_cast<T *>(ask<uintptr_t>("data_ptr"));
    }
    template <class T = void>
    T *mutable_data_ptr() const {
        return data_ptr<T>();
    }
    template <class T = void>
    const T *const_data_ptr() const {
        return data_ptr<T>();
    }
    template <class T>
    T item() const {
        return ask<T>("item");
    }

    py::object object;
};

} // namespace at

template <>
struct pybind11::detail::type_caster<at::Tensor> {
    PYBIND11_TYPE_CASTER(at::Tensor, const_name("torch.Tensor"));

    bool load(handle source, bool) {
        value.object = reinterpret_borrow<object>(source);
        return isinstance(source, at::in_torch("Tensor"));
    }

    static handle cast(const at::Tensor &tensor, return_value_policy, handle) {
        return tensor.defined() ? tensor.object.inc_ref() : none().release();
    }
};

namespace at {

#define FP4_FACTORY(name)                                                                          \
    inline Tensor name(IntArrayRef sizes, TensorOptions options = {}) {                            \
        return {in_torch(#name)(sizes.list(), py::arg("dtype") = in_torch(options.type))};         \
    }                                                                                              \
    inline Tensor name##_like(const Tensor &like) {                                                \
        return {in_torch(#name "_like")(like)};                                                    \
    }
FP4_FACTORY(empty);
FP4_FACTORY(zeros);
FP4_FACTORY(ones);

inline Tensor full(IntArrayRef sizes, double value, TensorOptions options = {}) {
    return empty(sizes, options).fill_(value);
}

inline Tensor cat(const std::vector<Tensor> &tensors, int64_t dim = 0) {
    return {in_torch("cat")(tensors, dim)};
}

inline Device device_of(const Tensor &) {
    return {};
}

using std::nullopt, std::optional;

namespace hip {

struct HIPStream {
    hipStream_t stream() const { return nullptr; }
    operator hipStream_t() const { return nullptr; }
};

inline HIPStream getCurrentHIPStream(int = 0) {
    return {};
}
inline HIPStream getCurrentHIPStreamMasqueradingAsCUDA(int = 0) {
    return {};
}
inline HIPStream getCurrentCUDAStream(int = 0) {
    return {};
}
using CUDAGuard = Device;
using OptionalCUDAGuard = Device;
using OptionalHIPGuardMasqueradingAsCUDA = Device;

} // namespace hip

namespace cuda = hip;

} // namespace at

namespace torch {
using namespace at;
}
namespace c10 {
using namespace at;
}

namespace fp4::model {
inline std::map<void *, at::Tensor> allocations;
}

template <class T>
hipError_t hipMalloc(T **memory, size_t bytes) {
    at::Tensor block = at::empty(int64_t(bytes), at::kByte);
    fp4::model::allocations[ *memory = static_cast<T *>(block.data_ptr())] = block;
    return hipSuccess;
}

inline hipError_t hipFree(void *memory) {
    fp4::model::allocations.erase(memory);
    return hipSuccess;
}

inline hipError_t hipMemset(void *to, int byte, size_t bytes) {
    return hipMemsetAsync(to, byte, bytes);
}

inline hipError_t hipMemcpy(void *to, const void *from, size_t bytes, hipMemcpyKind kind) {
    return hipMemcpyAsync(to, from, bytes, kind);
}

inline hipError_t hipDeviceSynchronize() {
    return hipSuccess;
}
inline hipError_t hipStreamSynchronize(hipStream_t) {
    return hipSuccess;
}

#pragma clang optimize on
