#pragma once

#include <concepts>
#include <functional>
#include <span>

#include "mcdrop/backend/elementwise.hpp"
#include "mcdrop/backend/geometry.hpp"
#include "mcdrop/backend/value.hpp"
#include "mcdrop/core/draws.hpp"
#include "mcdrop/core/tensor.hpp"

namespace mcdrop {

/// The one seam between the library and a machine. Fusion is in the arguments: `x` may be any view, and `y` may ask
/// for some channels only. In a gradient, every channel of `x` is live, `dy` is plain, and `dx` is overwritten.
template <class B, class T>
concept Backend =
    std::floating_point<T> &&
    requires(const Value<T>& x, const Value<T>& dy, const Output<T>& y, const Output<T>& dx, T* array, Index count,
             const Filter<const T>& filter, const Filter<T>& filter_gradient, const Pooling& pooling,
             Interpolation method, const Statistics<T>& statistics, const Norm<T>& norm, const DropoutSite& site,
             const Draws& draws, std::span<const Value<T>> terms, const std::function<void(int)>& job) {
      { B::Memory::template allocate<T>(count) } -> std::same_as<std::shared_ptr<T>>;

      { B::optimised } -> std::convertible_to<bool>;  // Whether the planner is to fuse and skip.

      // For the largest tensor of a batch of passes, with channels skipped or not.
      { B::batch_elements(true) } -> std::same_as<Index>;

      // While it lives, this thread's operations use at most so many threads; 0 leaves the limit as it is.
      typename B::ThreadLimit;
      { B::threads() } -> std::same_as<int>;
      B::run_workers(1, job);  // job(0), job(1), ..., side by side, each on one thread.

      B::sum(terms, y);  // Of every channel. With one term, it makes a view plain.
      B::drop(x, site, draws, y);

      B::convolve(x, filter, y);             // Fills y.statistics too.
      B::convolve_transposed(x, filter, y);  // Likewise. The weight is (x's channels, y's channels, kernel...).
      B::convolve_filter_gradient(x, dy, filter_gradient);

      B::pool(x, pooling, y);  // These two write the live channels of x.
      B::resize(x, method, y);
      B::pool_gradient(x, pooling, dy, dx);
      B::resize_gradient(dy, method, dx);

      B::measure(x, statistics);  // x has nothing pending.
      B::norm_gradient(x, norm, true, dy, dx, array,
                       array);  // Whether the statistics are x's own; weight, bias or null.
      B::relu_gradient(x, T{}, dy, dx);

      B::apply(count, elementwise::Product{}, array, array, array);
      B::average(x, array);  // Of all the elements of a plain value.
    };

/// The default back end, in backend/cpu/cpu.hpp.
struct Cpu;

template <class T, class B>
using TensorOn = Tensor<T, typename B::Memory>;

/// A plain value, on the host.
template <class B, class T>
Tensor<T> download(const Value<T>& value) {
  Tensor<T> host(value.shape);
  B::Memory::download(value.data(), host.data(), host.size());
  return host;
}

}  // namespace mcdrop
