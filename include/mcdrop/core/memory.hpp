#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

#include "mcdrop/core/shape.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace mcdrop {

/// The memory of the calling process. A device's memory offers the same functions.
struct Host {
  /// Bytes that may be read past the end of any allocation, so that a vector load need not stop at the last element.
  static constexpr std::size_t slack = 512;

  /// Uninitialised and aligned to a cache line.
  template <class T>
  static std::shared_ptr<T> allocate(Index count) {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const std::size_t bytes = count * sizeof(T) + slack;
    const std::size_t alignment = bytes >= huge_page ? huge_page : 64;
    // glibc's aligned allocation cannot reuse a freed block for the same request, so repeated ones would grow the heap.
    std::size_t space = bytes + alignment;
    void* const block = ::operator new(space);
    void* memory = block;
    std::align(alignment, bytes, memory, space);
#ifdef __linux__
    if (bytes >= huge_page) madvise(memory, bytes, MADV_HUGEPAGE);  // Only advice: a refusal costs TLB misses.
#endif
    return {static_cast<T*>(memory), [block](T*) { ::operator delete(block); }};
  }

  template <class T>
  static void zero(T* to, Index count) {
    std::fill_n(to, count, T{});
  }

  template <class T>
  static void copy(const T* from, T* to, Index count) {
    std::copy_n(from, count, to);
  }

  template <class T>
  static void upload(const T* host, T* to, Index count) {
    copy(host, to, count);
  }

  template <class T>
  static void download(const T* from, T* host, Index count) {
    copy(from, host, count);
  }
};

}  // namespace mcdrop
