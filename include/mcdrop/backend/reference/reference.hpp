#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/backend/host/loops.hpp"
#include "mcdrop/backend/host/norm_gradient.hpp"
#include "mcdrop/backend/host/planes.hpp"
#include "mcdrop/backend/host/pool_gradient.hpp"

namespace mcdrop {

/// Plain loops on one thread, for any scalar: the oracle for the other back ends. It runs a graph as written.
struct Reference {
  using Memory = Host;
  static constexpr bool optimised = false, reads_blank_channels = true;

  struct ThreadLimit {
    explicit ThreadLimit(int /*threads*/) {}
  };

  static Precision precision() { return Precision::fp32; }
  static Index filling_elements() { return 0; }
  static Index batch_elements(bool /*skipping*/) { return Index{1} << 17; }

  static int threads() { return 1; }

  static void run_workers(int workers, const std::function<void(int)>& job) {
    for (int worker = 0; worker < workers; ++worker) job(worker);
  }

  template <class T>
  static void sum(std::span<const Value<T>> terms, const Output<T>& y) {
    clear(y);
    for (const Value<T>& term : terms) {
      for_each_plane(term, [&](Index n, Index, Index channel, const host::Plane<T>& in) {
        for (Index i = 0; i < y.shape.plane_size(); ++i) y.plane(n, channel)[i] += in[i];
      });
    }
    summarise(y);
  }

  template <class T>
  static void drop(const Value<T>& x, const DropoutSite& site, const Draws& draws, const Output<T>& y) {
    const Index size = x.shape.plane_size();
    for_each_plane(x, [&](Index n, Index k, Index channel, const host::Plane<T>& in) {
      const Mask mask = draws.mask(site, n);
      for (Index i = 0; i < size; ++i) {
        y.plane(n, k)[i] = mask.keeps(site.whole_channels ? channel : channel * size + i) ? in[i] * T(site.gain()) : 0;
      }
    });
    summarise(y);
  }

  template <class T>
  static void convolve(const Value<T>& x, const Filter<const T>& filter, const Output<T>& y) {
    fill_with_bias(filter, y);
    for_each_plane(x, [&](Index n, Index, Index channel, const host::Plane<T>& in) {
      for (Index k = 0; k < y.planes(); ++k) {
        const T* weight = kernel(filter, {y.channels[k], y.shape.channels()}, {channel, x.shape.channels()});
        if (!weight) continue;
        T* out = y.plane(n, k);
        host::for_each_product(filter.window, x.shape, y.shape,
                               [&](Index o, Index i, Index tap) { out[o] += weight[tap] * in[i]; });
      }
    });
    summarise(y);
  }

  template <class T>
  static void convolve_transposed(const Value<T>& x, const Filter<const T>& filter, const Output<T>& y) {
    fill_with_bias(filter, y);
    for_each_plane(x, [&](Index n, Index, Index channel, const host::Plane<T>& in) {
      for (Index k = 0; k < y.planes(); ++k) {
        const T* weight = kernel(filter, {channel, x.shape.channels()}, {y.channels[k], y.shape.channels()});
        if (!weight) continue;
        T* out = y.plane(n, k);
        host::for_each_product(filter.window, y.shape, x.shape,
                               [&](Index i, Index o, Index tap) { out[o] += weight[tap] * in[i]; });
      }
    });
    summarise(y);
  }

  template <class T>
  static void convolve_filter_gradient(const Value<T>& x, const Value<T>& dy, const Filter<T>& gradient) {
    const Index outputs = dy.shape.channels(), size = dy.shape.plane_size();
    std::fill_n(gradient.weight, outputs * x.shape.channels() / gradient.window.groups * volume(gradient.window.kernel),
                T(0));
    for_each_plane(x, [&](Index n, Index, Index input, const host::Plane<T>& in) {
      for (Index output = 0; output < outputs; ++output) {
        T* weight = kernel(gradient, {output, outputs}, {input, x.shape.channels()});
        if (!weight) continue;
        const T* from = dy.data() + (n * outputs + output) * size;
        host::for_each_product(gradient.window, x.shape, dy.shape,
                               [&](Index o, Index i, Index tap) { weight[tap] += in[i] * from[o]; });
      }
    });
    if (!gradient.bias) return;
    std::fill_n(gradient.bias, outputs, T(0));
    for_each_plane(dy, [&](Index, Index, Index output, const host::Plane<T>& from) {
      gradient.bias[output] += T(std::accumulate(from.data, from.data + size, 0.0));
    });
  }

  template <class T>
  static void pool(const Value<T>& x, const Pooling& pooling, const Output<T>& y) {
    clear(y);
    for_each_plane(x, [&](Index n, Index k, Index, const host::Plane<T>& in) {
      host::for_each_pooled<T>(pooling, in, x.shape, y.shape,
                               [&](Index o, Index i, T weight) { y.plane(n, k)[o] += weight * in[i]; });
    });
  }

  template <class T>
  static void pool_gradient(const Value<T>& x, const Pooling& pooling, const Value<T>& dy, const Output<T>& dx) {
    host::pool_gradient(x, pooling, dy, dx);
  }

  template <class T>
  static void resample(const Value<T>& x, const Resampling& maps, const Output<T>& y) {
    clear(y);
    for_each_plane(x, [&](Index n, Index k, Index, const host::Plane<T>& in) {
      host::for_each_position(y.shape.extent(), [&](const Extent& at, Index out) {
        for (const auto& slice : maps[0][at[0]]) {
          for (const auto& row : maps[1][at[1]]) {
            const Index start = (slice.input * maps[1].inputs() + row.input) * maps[2].inputs();
            for (const auto& column : maps[2][at[2]]) {
              y.plane(n, k)[out] += T(slice.weight * row.weight * column.weight) * in[start + column.input];
            }
          }
        }
      });
    });
  }

  template <class T>
  static void activate(const Value<T>& x, const elementwise::Unary& f, const Output<T>& y) {
    for_each_plane(x, [&](Index n, Index k, Index, const host::Plane<T>& in) {
      for (Index i = 0; i < x.shape.plane_size(); ++i) y.plane(n, k)[i] = f(in[i]);
    });
  }

  template <class T>
  static void combine(elementwise::Binary f, const Strided<T>& a, const Strided<T>& b, const Output<T>& y) {
    const auto element = [&](const Strided<T>& array, Index i) {
      const T* at = array.data;
      for (Index axis = y.shape.rank() - 1; axis >= 0; i /= y.shape[axis--]) {
        at += i % y.shape[axis] * array.strides[axis];
      }
      return *at;
    };
    for (Index i = 0, size = y.shape.size(); i < size; ++i) y.data()[i] = f(element(a, i), element(b, i));
  }

  template <class T>
  static void multiply(const MatrixProducts& p, const T* left, const T* right, T* result) {
    host::for_each_position({p.count, p.rows, p.columns}, [&](const Extent& at, Index out) {
      const auto [n, row, column] = at;
      result[out] = 0;
      for (Index i = 0; i < p.inner; ++i) {
        result[out] +=
            left[n * p.rows * p.inner + (p.left_transposed ? i * p.rows + row : row * p.inner + i)] *
            right[n * p.inner * p.columns + (p.right_transposed ? column * p.inner + i : i * p.columns + column)];
      }
    });
  }

  template <class T>
  static void measure(const Value<T>& x, const Statistics<T>& statistics) {
    const host::Planes<T> planes(x);
    const Index examples = x.shape.batch(), group = examples / statistics.rows(examples), size = x.shape.plane_size();
    for (Index k = 0; k < planes.count(); ++k) {
      for (Index first = 0; first < examples; first += group) {
        const auto mean_of = [&](auto f) {
          double total = 0;
          for (Index i = 0; i < group * size; ++i) total += f(planes(first + i / size, k)[i % size]);
          return total / static_cast<double>(group * size);
        };
        const double mean = mean_of([](double v) { return v; });
        const Index index = statistics.index(first, planes.channels()[k]);
        statistics.mean.get()[index] = T(mean);
        statistics.variance.get()[index] = T(mean_of([&](double v) { return (v - mean) * (v - mean); }));
      }
    }
  }

  template <class T>
  static void norm_gradient(const Value<T>& x, const Norm<T>& norm, bool own_statistics, const Value<T>& dy,
                            const Output<T>& dx, T* weight_gradient, T* bias_gradient) {
    for (Index channel = 0; channel < x.shape.channels(); ++channel) {
      host::norm_gradient<NormLoops<T>>(channel, x, norm, own_statistics, dy, dx, weight_gradient, bias_gradient);
    }
  }

  template <class T>
  static void relu_gradient(const Value<T>& x, T slope, const Value<T>& dy, const Output<T>& dx) {
    clear(dx);
    const host::Planes<T> from(dy);
    for_each_plane(x, [&](Index n, Index, Index c, const host::Plane<T>& in) {
      for (Index i = 0; i < x.shape.plane_size(); ++i) dx.plane(n, c)[i] = from(n, c)[i] * (in[i] > 0 ? 1 : slope);
    });
  }

  template <class F, class... Elements>
  static void apply(Index count, F f, Elements*... arrays) {
    for (Index i = 0; i < count; ++i) f(arrays[i]...);
  }

  template <class T>
  static void average(const Value<T>& x, T* result) {
    *result = T(std::accumulate(x.data(), x.data() + x.shape.size(), 0.0) / static_cast<double>(x.shape.size()));
  }

 private:
  template <class T>
  struct NormLoops {
    static std::pair<double, double> sums(const T* x, T mean, const T* dy, Index size) {
      double plain = 0, centred = 0;
      for (Index i = 0; i < size; ++i) {
        plain += dy[i];
        centred += dy[i] * (x[i] - mean);
      }
      return {plain, centred};
    }

    static void combine(const T* x, T mean, const T* dy, Index size, T a, T b, T c, T* dx) {
      for (Index i = 0; i < size; ++i) dx[i] = a * dy[i] + b * (x[i] - mean) + c;
    }
  };

  /// visit(example, index among the live channels, channel, plane)
  template <class T, class Visit>
  static void for_each_plane(const Value<T>& x, Visit visit) {
    const host::Planes<T> planes(x);
    for (Index n = 0; n < x.shape.batch(); ++n) {
      for (Index k = 0; k < planes.count(); ++k) visit(n, k, planes.channels()[k], planes(n, k));
    }
  }

  struct Channel {
    Index number, of;
  };

  /// The taps between two channels, or null if these lie in different groups.
  template <class T>
  static T* kernel(const Filter<T>& filter, Channel output, Channel input) {
    const Index outputs = output.of / filter.window.groups, inputs = input.of / filter.window.groups;
    if (output.number / outputs != input.number / inputs) return nullptr;
    return filter.weight + (output.number * inputs + input.number % inputs) * volume(filter.window.kernel);
  }

  template <class T>
  static void summarise(const Output<T>& y) {
    if (y.statistics) measure(y.value(), *y.statistics);
  }

  template <class T>
  static void fill_with_bias(const Filter<const T>& filter, const Output<T>& y) {
    for (Index n = 0; n < y.shape.batch(); ++n) {
      for (Index k = 0; k < y.planes(); ++k) {
        std::fill_n(y.plane(n, k), y.shape.plane_size(), filter.bias ? filter.bias[y.channels[k]] : 0);
      }
    }
  }

  template <class T>
  static void clear(const Output<T>& y) {
    std::fill(y.data(), y.plane(y.shape.batch(), 0), T(0));
  }
};

}  // namespace mcdrop
