#pragma once

// One kernel source for every vector width, with no -march flag: a kernel is a template on the width, inlined whole
// into a small function that is compiled for one instruction set and picked at run time.

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "mcdrop/core/shape.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

/// Marks every function and lambda that touches a vector. One that is not inlined is compiled for the baseline.
#define MCDROP_INLINE __attribute__((always_inline))
#define MCDROP_UNROLL _Pragma("GCC unroll 16")

namespace mcdrop::cpu {

inline constexpr int max_width = 16;

/// All that differs between instruction sets, by their width in floats. The rest is the compilers' vector extension,
/// which has no partial store, and whose broadcast GCC would build lane by lane outside a function with a target.
template <int W>
struct Instructions;

/// The baseline: SSE2 or NEON.
template <>
struct Instructions<4> {
  using Native [[gnu::vector_size(16)]] = float;
  using Unaligned [[gnu::vector_size(16), gnu::aligned(4)]] = float;
  using Words [[gnu::vector_size(16)]] = std::uint32_t;

  static void broadcast(Native& v, float x) { v = Native{x, x, x, x}; }

  static void permute(Native& v, const Words& lanes) { v = Native{v[lanes[0]], v[lanes[1]], v[lanes[2]], v[lanes[3]]}; }

  static void store_first(const Native& v, float* to, Index count) {
    if (count > 0) to[0] = v[0];
    if (count > 1) to[1] = v[1];
    if (count > 2) to[2] = v[2];
  }

  template <class Kernel>
  [[gnu::flatten, gnu::noinline]] static void run(Kernel kernel) {
    kernel.template operator()<4>();
  }
};

#ifdef __x86_64__

// An expression for the assembler: whether it knows AVX-VNNI. GNU's does from 2.36, and only it can tell its version.
#ifdef __clang__
#define MCDROP_HAS_AVX_VNNI "1"
#else
#define MCDROP_HAS_AVX_VNNI "(.gasversion. >= 23600)"
#endif

template <>
struct Instructions<8> {
  using Native [[gnu::vector_size(32)]] = float;
  using Unaligned [[gnu::vector_size(32), gnu::aligned(4)]] = float;
  using Words [[gnu::vector_size(32)]] = std::uint32_t;

  [[gnu::target("avx2")]] static void broadcast(Native& v, float x) { v = _mm256_set1_ps(x); }

  [[gnu::target("avx2")]] static void permute(Native& v, const Words& lanes) {
    v = _mm256_permutevar8x32_ps(v, reinterpret_cast<__m256i>(lanes));
  }

  [[gnu::target("avx2")]] static void store_first(const Native& v, float* to, Index count) {
    const auto lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    _mm256_maskstore_ps(to, _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)), lanes), v);
  }

  [[gnu::target("avx2,fma")]] static void add_byte_products(Native& sums, const Native& bytes,
                                                            const Native& signed_bytes) {
    asm(".if " MCDROP_HAS_AVX_VNNI "; %{vex%} vpdpbusd %2, %1, %0; .else; ud2; .endif"
        : "+x"(sums)
        : "x"(bytes), "x"(signed_bytes));
  }

  /// The same without VNNI. Pairs of products are summed in 16 bits, so the signed bytes must lie within ±64.
  [[gnu::target("avx2,fma")]] static void add_small_byte_products(Native& sums, const Native& bytes,
                                                                  const Native& signed_bytes) {
    static constexpr Words ones = Words{} + 0x10001U;
    Native pairs;
    asm("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
        : "+x"(sums), "=&x"(pairs)
        : "x"(bytes), "x"(signed_bytes), "m"(ones));
  }

  template <class Kernel>
  [[gnu::target("avx2,fma"), gnu::flatten, gnu::noinline]] static void run(Kernel kernel) {
    kernel.template operator()<8>();
  }
};

template <>
struct Instructions<16> {
  using Native [[gnu::vector_size(64)]] = float;
  using Unaligned [[gnu::vector_size(64), gnu::aligned(4)]] = float;
  using Words [[gnu::vector_size(64)]] = std::uint32_t;

  [[gnu::target("avx512f")]] static void broadcast(Native& v, float x) { v = _mm512_set1_ps(x); }

  [[gnu::target("avx512f")]] static void permute(Native& v, const Words& lanes) {
    v = _mm512_maskz_permutexvar_ps(0xffff, reinterpret_cast<__m512i>(lanes), v);
  }

  [[gnu::target("avx512f")]] static void store_first(const Native& v, float* to, Index count) {
    _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), v);
  }

  // As assembly, VNNI needs no target of its own, and GCC does not copy the sums at every step.
  // Clang inlines assembly only where the target is exactly that of `run`.
  [[gnu::target("avx512f,avx512dq,avx512vl,avx2,fma")]] static void add_byte_products(Native& sums, const Native& bytes,
                                                                                      const Native& signed_bytes) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(bytes), "v"(signed_bytes));
  }

  [[gnu::target("avx512f,avx512dq,avx512vl,avx2,fma")]] static void add_half_products(Native& sums, const Native& a,
                                                                                      const Native& b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  }

  template <class Kernel>
  [[gnu::target("avx512f,avx512dq,avx512vl,avx2,fma"), gnu::flatten, gnu::noinline]] static void run(Kernel kernel) {
    kernel.template operator()<16>();
  }
};

#endif

/// Whether oneDNN's setting holds this process to AVX2, as for timing an older processor's kernels. Ours follow it.
inline bool is_held_to_avx2() {
  static const bool held = [] {
    const char* most = std::getenv("ONEDNN_MAX_CPU_ISA");
    return most && std::string_view(most) == "AVX2";
  }();
  return held;
}

/// The widest vector that this processor has, in floats.
inline int native_width() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") && !is_held_to_avx2()) return 16;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 8;
#endif
  return 4;
}

/// The width that the kernels use. Tests and benchmarks may lower it to 8 or 4 while nothing runs.
inline std::atomic<int>& vector_width() {
  static std::atomic<int> width = native_width();
  return width;
}

/// Whether the processor has `add_byte_products` at that width: AVX-512 VNNI, or AVX-VNNI.
inline bool multiplies_bytes() {
#ifdef __x86_64__
  static const bool has_avx_vnni = [] {
    unsigned assembled = 0, a = 0, b = 0, c = 0, d = 0;
    asm(".if " MCDROP_HAS_AVX_VNNI "; inc %0; .endif" : "+r"(assembled));
    return assembled != 0 && __get_cpuid_count(7, 1, &a, &b, &c, &d) != 0 && (a >> 4 & 1) != 0;
  }();
  if (vector_width() == 16) return __builtin_cpu_supports("avx512vnni");
  if (vector_width() == 8) return has_avx_vnni && !is_held_to_avx2();
#endif
  return false;
}

/// Whether bytes are multiplied by `add_small_byte_products` instead. On Zen 1 and 2 that is no faster than floats.
inline bool multiplies_small_bytes() {
#ifdef __x86_64__
  if (vector_width() == 8) return !multiplies_bytes() && !__builtin_cpu_is("amdfam17h");
#endif
  return false;
}

/// Whether the processor has `add_half_products` at that width: AVX-512 BF16.
inline bool multiplies_halves() {
#ifdef __x86_64__
  if (vector_width() == 16) return __builtin_cpu_supports("avx512bf16");
#endif
  return false;
}

/// Runs `[&]<int W>() MCDROP_INLINE {...}` at the processor's width.
template <class Kernel>
void vectorised(Kernel kernel) {
#ifdef __x86_64__
  const int width = vector_width().load(std::memory_order_relaxed);
  if (width == 16) return Instructions<16>::run(kernel);
  if (width == 8) return Instructions<8>::run(kernel);
#endif
  Instructions<4>::run(kernel);
}

}  // namespace mcdrop::cpu
