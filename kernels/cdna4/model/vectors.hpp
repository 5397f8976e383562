// HIP's vectors of two and four. They are aligned as their elements are, since a card loads them
// from addresses at which the host's aligned loads would fault.
#pragma once

namespace fp4::model {

template <class T>
struct Two {
    T x, y;
};

template <class T>
struct Four {
    T x, y, z, w;
};

#define FP4_VECTOR_OPERATOR(sign)                                                                  \
    template <class T>                                                                             \
    Two<T> operator sign(Two<T> a, Two<T> b) {                                                     \
        return {T(a.x sign b.x), T(a.y sign b.y)};                                                 \
    }                                                                                              \
    template <class T>                                                                             \
    Four<T> operator sign(Four<T> a, Four<T> b) {                                                  \
        return {T(a.x sign b.x), T(a.y sign b.y), T(a.z sign b.z), T(a.w sign b.w)};               \
    }                                                                                              \
    template <template <class> class Several, class T>                                             \
    __attribute__((always_inline)) inline Several<T> &operator sign##=(Several<T> &a,              \
                                                                       Several<T> b) {             \
        return a = a sign b;                                                                       \
    }
FP4_VECTOR_OPERATOR(+)
FP4_VECTOR_OPERATOR(-)
FP4_VECTOR_OPERATOR(*)

} // namespace fp4::model

#define FP4_HIP_VECTORS(name, type)                                                                \
    using name##2 = fp4::model::Two<type>;                                                         \
    using name##4 = fp4::model::Four<type>;                                                        \
    constexpr name##2 make_##name##2(type x, type y) {                                             \
        return {x, y};                                                                             \
    }                                                                                              \
    constexpr name##4 make_##name##4(type x, type y, type z, type w) {                             \
        return {x, y, z, w};                                                                       \
    }
FP4_HIP_VECTORS(char, char)
FP4_HIP_VECTORS(uchar, unsigned char)
FP4_HIP_VECTORS(short, short)
FP4_HIP_VECTORS(ushort, unsigned short)
FP4_HIP_VECTORS(int, int)
FP4_HIP_VECTORS(uint, unsigned)
FP4_HIP_VECTORS(ulong, unsigned long)
FP4_HIP_VECTORS(ulonglong, unsigned long long)
FP4_HIP_VECTORS(float, float)
FP4_HIP_VECTORS(double, double)
