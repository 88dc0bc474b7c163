#pragma once

#include <concepts>
#include <functional>
#include <span>
#include <string_view>

#include "mcdrop/backend/axis_map.hpp"
#include "mcdrop/backend/elementwise.hpp"
#include "mcdrop/backend/functions.hpp"
#include "mcdrop/backend/geometry.hpp"
#include "mcdrop/backend/row_kernels.hpp"
#include "mcdrop/backend/value.hpp"
#include "mcdrop/core/draws.hpp"
#include "mcdrop/core/tensor.hpp"

namespace mcdrop {

/// The number format of a layer's multiplications. TF32 keeps 10 of a factor's 23 fraction bits, on a GPU's tensor
/// cores. `automatic` asks for 8-bit integers where they are faster and a check finds them close enough, and fp32
/// elsewhere.
enum class Precision { fp32, tf32, int8, automatic };

inline std::string_view name_of(Precision precision) {
  return std::array{"fp32", "tf32", "int8", "auto"}[static_cast<std::size_t>(precision)];
}

/// The interface between the library and a device. Ops are fused through the arguments: `x` may be any view (see
/// value.hpp), and `y` may ask for only some channels. In a gradient, every channel of `x` is live, `dy` is plain, and
/// `dx` is overwritten.
template <class B, class T>
concept Backend =
    std::floating_point<T> &&
    requires(const Value<T>& x, const Value<T>& dy, const Output<T>& y, const Output<T>& dx, T* array, Index count,
             const Filter<const T>& filter, const Filter<T>& filter_gradient, const Pooling& pooling,
             const Resampling& maps, const Statistics<T>& statistics, const Norm<T>& norm, const DropoutSite& site,
             const Draws& draws, std::span<const Value<T>> terms, const std::function<void(int)>& job,
             const Strided<T>& strided, const MatrixProducts& products) {
      { B::Memory::template allocate<T>(count) } -> std::same_as<std::shared_ptr<T>>;

      { B::optimised } -> std::convertible_to<bool>;  // Whether the planner fuses ops and skips channels.

      { B::reads_blank_channels } -> std::convertible_to<bool>;  // Whether the kernels handle `Source::blank`.
      { B::precision() } -> std::same_as<Precision>;             // The precision of layers that do not run in 8 bits.

      // The size limit, in elements, for a tensor in a batch of passes. The flag says whether channels are skipped.
      { B::batch_elements(true) } -> std::same_as<Index>;
      // The elements that a pass's tensors need on average to keep the machine busy. Smaller passes run in batches.
      { B::filling_elements() } -> std::same_as<Index>;

      // A scope guard that limits the threads of the calling thread's operations. 0 leaves the limit as it is.
      typename B::ThreadLimit;
      { B::threads() } -> std::same_as<int>;
      B::run_workers(1, job);  // Runs job(0), job(1), ... in parallel, each on one thread.

      // These four also fill y.statistics, if that is set.
      B::sum(terms, y);  // Writes every channel. With one term, it makes a view plain.
      B::drop(x, site, draws, y);
      B::convolve(x, filter, y);
      B::convolve_transposed(x, filter, y);  // The weight is (x's channels, y's channels of a group, kernel...).
      B::convolve_filter_gradient(x, dy, filter_gradient);

      // These three write the live channels of x.
      B::activate(x, elementwise::Unary{}, y);
      B::resample(x, maps, y);
      B::pool(x, pooling, y);
      B::pool_gradient(x, pooling, dy, dx);

      B::measure(x, statistics);  // x has nothing pending.
      // The flag is true if the statistics were computed from x, and false for running statistics. The two arrays
      // receive the gradients of weight and bias, and may be null.
      B::norm_gradient(x, norm, true, dy, dx, array, array);
      B::relu_gradient(x, T{}, dy, dx);

      B::combine(elementwise::Binary{}, strided, strided, y);  // Both arrays are read as tensors of y's shape.
      B::multiply(products, array, array, array);              // The left factors, the right ones, and the results.
      B::apply(count, elementwise::Blend<T>{}, array, array);
      B::average(x, array);  // The mean of all the elements of a plain value.
    };

/// A back end that can convolve in 8 bits. `rounds` is its fixed rule for where that is faster, given the window and
/// the shapes of the convolution's input and output. Only such a back end is given `Filter::rounded`, a pending mask,
/// or a request for `Output::ranges`.
template <class B>
concept Rounding = requires(const Window& window, const Shape& shape) {
  { B::rounds(window, shape, shape) } -> std::same_as<bool>;
};

/// A back end with kernels for prediction on rows of features. `rows` is the shape (rows, length) of an array.
template <class B>
concept RowKernels =
    requires(const Shape& rows, float* array, const RowProduct<float>& product, const Deviation<float>& deviation,
             const RowSum<float>& sum, const RowAttention<float>& attention, const RowStep<float>& step) {
      B::softmax_rows(rows, SoftmaxForm{}, array, array);
      B::normalise_rows(rows, 1e-5F, array, array, array, array);  // x, weight and bias, which may both be null, and y.
      B::multiply_rows(product);
      {
        B::rounds_rows(Index{}, Index{})
      } -> std::same_as<bool>;  // Whether 8 bits are faster for so many inputs and outputs.
      B::multiply_deviations(product, deviation);
      B::add_rows(sum, array);
      B::attend(attention, array);
      B::recur(step);
    };

/// A back end with one kernel for the mean and the variance that a dropout gives a 1x1 convolution with up to
/// `max_mixed_outputs` outputs: see ops::MixMoments.
template <class B>
concept MixingMoments = requires(const Value<float>& x, const Filter<const float>& filter, const Output<float>& y) {
  { B::max_mixed_outputs } -> std::convertible_to<Index>;
  B::mix_moments(x, filter, 1.0F, y);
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

/// use(elements) with an array of the back end's as a span on the host. It is copied only if it lies on a device.
template <class B, class T, class Use>
void on_host(const T* array, Index count, Use use) {
  if constexpr (std::same_as<typename B::Memory, Host>) {
    use(std::span<const T>(array, count));
  } else {
    std::vector<T> copy(count);
    B::Memory::download(array, copy.data(), count);
    use(std::span<const T>(copy));
  }
}

/// use(array) with elements of the host's in the back end's memory. They are copied only if that is a device's.
template <class B, class T, class Use>
void on_device(std::span<const T> elements, Use use) {
  if constexpr (std::same_as<typename B::Memory, Host>) {
    use(elements.data());
  } else {
    use(TensorOn<T, B>(Shape{std::ssize(elements)}, elements).data());
  }
}

}  // namespace mcdrop
