#pragma once

// The GPU back end as its callers see it. Nothing here needs NVIDIA's headers.

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <typeinfo>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/backend/cuda/grid.hpp"
#include "mcdrop/core/prebuilt.hpp"

MCDROP_PORTABLE(
    cuda_apply, namespace mcdrop::cuda {
      /// A tuple of pointers.
      template <class... Elements>
      struct Arrays {
        template <class F, class... Chosen>
        void call(const F& f, int /*i*/, Chosen&... chosen) const {
          f(chosen...);
        }
      };

      template <class First, class... Rest>
      struct Arrays<First, Rest...> {
        First* first;
        Arrays<Rest...> rest;

        explicit Arrays(First* head, Rest*... tail) : first(head), rest{tail...} {}

        template <class F, class... Chosen>
        void call(const F& f, int i, Chosen&... chosen) const {
          rest.call(f, i, chosen..., first[i]);
        }
      };

      template <class F, class... Elements>
      struct Apply {
        F f;
        Arrays<Elements...> arrays;

        void operator()(const Thread& thread) const {
          thread.for_each([&](int i) { arrays.call(f, i); });
        }
      };
    })

namespace mcdrop {

/// A GPU that is missing, is full, or reports a fault.
struct DeviceError : Error {
  using Error::Error;
};

namespace cuda {

/// The GPU's memory. All work is queued in one order, and only `upload` and `download` wait for it.
class Memory {
 public:
  template <class T>
  static std::shared_ptr<T> allocate(Index count) {
    if (count > max_elements) {
      fail<ShapeError>("cuda: expected a tensor of at most ", max_elements, " elements, got ", count);
    }
    return std::static_pointer_cast<T>(allocate_bytes(count * sizeof(T)));
  }

  template <class T>
  static void zero(T* to, Index count) {
    zero_bytes(to, count * sizeof(T));
  }

  template <class T>
  static void copy(const T* from, T* to, Index count) {
    copy_bytes(from, to, count * sizeof(T), Route::within);
  }

  template <class T>
  static void upload(const T* host, T* to, Index count) {
    copy_bytes(host, to, count * sizeof(T), Route::up);
  }

  template <class T>
  static void download(const T* from, T* host, Index count) {
    copy_bytes(from, host, count * sizeof(T), Route::down);
  }

 private:
  enum class Route { within, up, down };

  static std::shared_ptr<void> allocate_bytes(std::size_t bytes);
  static void zero_bytes(void* to, std::size_t bytes);
  static void copy_bytes(const void* from, void* to, std::size_t bytes, Route route);
};

/// A struct of plain data, compiled for the GPU. Each thread of a grid runs `body(thread)`; or, in a reduction, each
/// runs `body.sums(thread)`, and then the first of each group runs `body.store(thread, the group's total)`.
class Kernel {
 public:
  /// `source` is the portable code that defines the body.
  Kernel(std::string_view source, const std::type_info& body, std::size_t size);
  void launch(const Grid& grid, const void* body) const;

 private:
  const void* function_;
};

/// The body travels as the kernel's argument, so that its tables need no copy of their own.
template <class Body>
void launch(std::string_view source, const Grid& grid, const Body& body) {
  static_assert(std::is_trivially_copyable_v<Body> && sizeof(Grid) + sizeof(Body) + alignof(Body) <= 4096);
  static const Kernel kernel(source, typeid(Body), sizeof(Body));
  kernel.launch(grid, &body);
}

}  // namespace cuda

/// The back end for an NVIDIA GPU, in float. A process uses one GPU, from any number of threads.
struct Cuda {
  using Memory = cuda::Memory;
  using In = const Value<float>&;
  using Out = const Output<float>&;

  /// Loads the CUDA runtime and takes a GPU, as the first operation otherwise does. Throws DeviceError if there is
  /// none.
  static void open();
  /// Returns once the GPU has done all that is queued.
  static void wait();
  /// Sets the precision of all later products: fp32, which is the default, or tf32. A GPU below compute capability 8.0
  /// has no TF32, and stays at fp32.
  static void set_precision(Precision precision);
  static Precision precision();
  /// Makes MCDROP_PORTABLE code known to the GPU's compiler, so that `apply` can run the functions in it.
  static void define(std::string_view source);

  static constexpr bool optimised = true, reads_blank_channels = false;
  static Index batch_elements(bool skipping);
  /// The elements that a pass's tensors need on average to fill the GPU. Smaller passes run in batches, and so skip no
  /// channels. The default is an estimate from the GPU's size; at 0, channels are always skipped.
  static Index filling_elements();
  static void set_filling_elements(Index elements);

  // One worker keeps the GPU busy.
  struct ThreadLimit {
    explicit ThreadLimit(int /*threads*/) {}
  };
  static int threads() { return 1; }
  static void run_workers(int workers, const std::function<void(int)>& job) {
    for (int worker = 0; worker < workers; ++worker) job(worker);
  }

  static void sum(std::span<const Value<float>> terms, Out y);
  static void drop(In x, const DropoutSite& site, const Draws& draws, Out y);
  static void relu_gradient(In x, float slope, In dy, Out dx);
  static void convolve(In x, const Filter<const float>& filter, Out y);
  static void convolve_transposed(In x, const Filter<const float>& filter, Out y);
  static void convolve_filter_gradient(In x, In dy, const Filter<float>& gradient);
  static void measure(In x, const Statistics<float>& statistics);
  static void norm_gradient(In x, const Norm<float>& norm, bool own_statistics, In dy, Out dx, float* weight,
                            float* bias);
  static void average(In x, float* result);
  static void pool(In x, const Pooling& pooling, Out y);
  static void pool_gradient(In x, const Pooling& pooling, In dy, Out dx);
  static void resample(In x, const Resampling& maps, Out y);
  static void activate(In x, const elementwise::Unary& f, Out y);
  static void combine(elementwise::Binary f, const Strided<float>& a, const Strided<float>& b, Out y);
  static void multiply(const MatrixProducts& products, const float* left, const float* right, float* result);

  template <class F, class... Elements>
  static void apply(Index count, F f, Elements*... arrays) {
    if (count == 0) return;
    const cuda::Apply<F, Elements...> body{f, cuda::Arrays<Elements...>(arrays...)};
    cuda::launch(portable::cuda_apply, cuda::make_grid(1, count, 2), body);
  }
};

}  // namespace mcdrop
