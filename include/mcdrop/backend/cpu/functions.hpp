#pragma once

// The functions of backend/functions.hpp on vectors. They agree with the scalar forms to a few parts in 10^7.

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "mcdrop/backend/cpu/masks.hpp"
#include "mcdrop/backend/cpu/summary.hpp"
#include "mcdrop/backend/functions.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu {

template <int W>
struct Functions {
  using F = Floats<W>;
  using Unary = elementwise::Unary;
  using Binary = elementwise::Binary;

  MCDROP_INLINE static F of(const Unary& f, const F& x) {
    switch (f.kind) {
      case Unary::abs:
        return abs(x);
      case Unary::square:
        return x * x;
      case Unary::clamp:
        return between(x, static_cast<float>(f.a), static_cast<float>(f.b));
      case Unary::exp:
        return exp(x);
      case Unary::log:
        return log(x);
      case Unary::tanh:
        return tanh(x);
      case Unary::sigmoid:
        return logistic(x);
      case Unary::silu:
        return x * logistic(x);
      case Unary::softplus:
        return softplus(x);
      case Unary::mish:
        return x * tanh(softplus(x));
      case Unary::gelu:
        return x * normal_cdf(x);
      case Unary::gelu_tanh:
        return x * logistic(x * mul_add(x * x, float(Unary::cubic_factor), float(Unary::cubic_scale)));
      case Unary::elu:
        return if_greater(x, 0.0F, x, (exp(x) - 1.0F) * static_cast<float>(f.a));
      case Unary::hard_sigmoid:
        return between(mul_add(x, 1.0F / 6, 0.5F), 0, 1);
      case Unary::hard_swish:
        return x * between(mul_add(x, 1.0F / 6, 0.5F), 0, 1);
      default:
        return F::from_lanes([&](int lane) { return f(static_cast<float>(x.v[lane])); });
    }
  }

  MCDROP_INLINE static F of(const Binary& f, const F& a, const F& b) {
    switch (f.kind) {
      case Binary::first:
        return a;
      case Binary::add:
        return a + b;
      case Binary::subtract:
        return a - b;
      case Binary::multiply:
        return a * b;
      case Binary::divide:
        return a / b;
      case Binary::maximum:
        return max_or_nan(a, b);
      case Binary::greater:
        return if_greater(a, b, 1.0F, 0.0F);
      case Binary::masked:
        return F(b.v == F().v ? F().v : a.v);
      default:
        return F::from_lanes([&](int lane) { return f(static_cast<float>(a.v[lane]), static_cast<float>(b.v[lane])); });
    }
  }

  /// exp(x) = 2^n exp(r), with the integer n that makes |r| smallest. Subnormal results become 0.
  MCDROP_INLINE static F exp(const F& x) {
    const F bounded = between(x, -86.5F, 89), rounded = mul_add(bounded, std::numbers::log2e_v<float>, rounding_offset);
    const F n = rounded - rounding_offset, r = mul_add(n, 2.12194440e-4F, mul_add(n, -0.693359375F, bounded));
    const F half_power(
        reinterpret_cast<typename F::Native>((reinterpret_cast<typename F::Words>(rounded.v) + 126U) << 23));
    // The odd and the even powers are summed separately, which halves the chain of dependent operations.
    const F square = r * r, odd = polynomial(square, 2.0F / 5040, 2.0 / 120, 2.0 / 6, 2);
    const F twice = mul_add(odd, r, polynomial(square, 2.0F / 720, 2.0 / 24, 1, 2));
    return if_greater(-86.5F, x, 0.0F, twice * half_power);
  }

  /// A quicker exp(x), for a term of a sum that is at least 1. Its relative error grows by 4e-8 for each unit of |x|.
  MCDROP_INLINE static F exp_term(const F& x) { return exp2(between(x * std::numbers::log2e_v<float>, -127, 128)); }

 private:
  static constexpr float infinity = std::numeric_limits<float>::infinity();

  /// The coefficients start with the highest power's.
  template <class... Rest>
  MCDROP_INLINE static F polynomial(const F& x, float first, Rest... rest) {
    F sum = first;
    ((sum = mul_add(sum, x, static_cast<float>(rest))), ...);
    return sum;
  }

  MCDROP_INLINE static F abs(const F& x) {
    return F(reinterpret_cast<typename F::Native>(reinterpret_cast<typename F::Words>(x.v) & 0x7fffffffU));
  }
  MCDROP_INLINE static F between(const F& x, float low, float high) { return min(high, max(low, x)); }
  MCDROP_INLINE static F logistic(const F& x) { return F(1.0F) / (exp(F() - x) + 1.0F); }

  /// 2^x for x from -127, which gives 0, to 128, which gives infinity.
  MCDROP_INLINE static F exp2(const F& x) {
    constexpr float offset = rounding_offset + 127;
    const F rounded = x + offset, r = x - (rounded - offset);
    const F power(reinterpret_cast<typename F::Native>(reinterpret_cast<typename F::Words>(rounded.v) << 23));
    return power * polynomial(r, 0.00132647387F, 0.00967151667, 0.0555073375, 0.24022242, 0.693146978, 1);
  }

  /// log(1 + u) = 2 atanh(u / (2 + u)), for u from -1/2 to 1.
  MCDROP_INLINE static F log1p(const F& u) {
    const F s = u / (u + 2.0F);
    return s * polynomial(s * s, 2.0F / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2);
  }

  /// log(x) = e log(2) + log(m), where x = 2^e m and m lies between sqrt(1/2) and sqrt(2).
  MCDROP_INLINE static F log(const F& x) {
    constexpr float least_normal = std::numeric_limits<float>::min();
    constexpr std::uint32_t root_of_half = 0x3f3504f3, one = 0x3f800000, two_to_23 = 0x4b000000;
    const auto bits =
        reinterpret_cast<typename F::Words>(if_greater(least_normal, x, x * 0x1p23F, x).v) + (one - root_of_half);
    const F biased(reinterpret_cast<typename F::Native>(bits >> 23 | two_to_23));
    const F e = biased - if_greater(least_normal, x, 0x1p23F + 127 + 23, 0x1p23F + 127);
    const F m(reinterpret_cast<typename F::Native>((bits & 0x7fffffU) + root_of_half));
    const F finite = mul_add(e, std::numbers::ln2_v<float>, log1p(m - 1.0F));
    const F not_positive(x.v == F().v ? F(-infinity).v : F(std::numeric_limits<float>::quiet_NaN()).v);
    return if_greater(x, 0.0F, if_greater(infinity, x, finite, x), not_positive);
  }

  MCDROP_INLINE static F softplus(const F& x) { return max(x, 0.0F) + log1p(exp(F() - abs(x))); }

  /// 1 - 2 / (exp(2x) + 1) loses precision near 0, so the Taylor series is used there.
  MCDROP_INLINE static F tanh(const F& x) {
    const F series = x * polynomial(x * x, 62.0F / 2835, -17.0 / 315, 2.0 / 15, -1.0 / 3, 1);
    return if_greater(0.25F, abs(x), series, F(1.0F) - F(2.0F) / (exp(x + x) + 1.0F));
  }

  /// The polynomial is a minimax fit to log2 of the tail beyond |x|. At 12.555 it reaches -127, and the tail becomes 0.
  MCDROP_INLINE static F normal_cdf(const F& x) {
    const F tail = exp2(polynomial(min(abs(x), 12.555F), 2.04595704e-05F, -0.000664699993, 0.00776112933, -0.0529612521,
                                   -0.459069675, -1.15111834, -1));
    return if_greater(x, 0.0F, F(1.0F) - tail, tail);
  }
};

/// to[i] = f(from[i]). The two arrays may be the same.
inline void evaluate(elementwise::Unary f, const float* from, Index count, float* to) {
  vectorised([=]<int W>() MCDROP_INLINE {
    for (Index i = 0; i < count; i += W) Functions<W>::of(f, Floats<W>::load(from + i)).store(to + i, count - i);
  });
}

/// `evaluate` for an array of any length, in parallel if the array is large enough.
inline void activate_array(const elementwise::Unary& f, const float* from, Index count, float* to) {
  const Index stretches = divide_up(count, stretch);
  run_parts(parts_for(stretches, 4 * stretch), stretches, [&](int, Index begin, Index end) {
    evaluate(f, from + begin * stretch, std::min(end * stretch, count) - begin * stretch, to + begin * stretch);
  });
}

inline void activate(const Value<float>& x, const elementwise::Unary& f, const Output<float>& y) {
  const MaskedPlanes planes(x);
  const Index size = x.shape.plane_size();
  for_each_plane(x.shape.batch(), planes.count(), 4 * size, [&]<int W>(Index n, Index k) MCDROP_INLINE {
    write_plane(y, n, k, size, [&](Index begin, Index count, float* out) MCDROP_INLINE {
      planes(n, k).copy<W>(begin, count, out);
      evaluate(f, out, count, out);
    });
  });
}

inline void combine(elementwise::Binary f, const Strided<float>& a, const Strided<float>& b, const Output<float>& y) {
  struct Axis {
    Index size, a, b;  // The axis's length, and the strides of a and b along it.
  };
  // The axes from the last to the first, with neighbours merged wherever both arrays are contiguous across them.
  std::vector<Axis> axes;
  for (Index i = y.shape.rank() - 1; i >= 0; --i) {
    if (y.shape[i] == 1) continue;
    const bool merges = !axes.empty() && a.strides[i] == axes.back().a * axes.back().size &&
                        b.strides[i] == axes.back().b * axes.back().size;
    merges ? void(axes.back().size *= y.shape[i]) : axes.push_back({y.shape[i], a.strides[i], b.strides[i]});
  }
  if (axes.empty()) axes.push_back({1, 0, 0});

  const Axis inner = axes.front();
  for_each_plane(
      y.shape.size() / inner.size, divide_up(inner.size, stretch), std::min(inner.size, stretch),
      [&, f, inner]<int W>(Index row, Index part) MCDROP_INLINE {
        const Index begin = part * stretch, count = std::min(stretch, inner.size - begin);
        const float *first = a.data + begin * inner.a, *second = b.data + begin * inner.b;
        float* out = y.data() + row * inner.size + begin;
        for (auto axis = axes.begin() + 1; axis != axes.end(); row /= axis++->size) {
          first += row % axis->size * axis->a;
          second += row % axis->size * axis->b;
        }
        for (Index i = 0; i < count; i += W) {
          const auto read = [&](const float* from, Index stride) MCDROP_INLINE {
            if (stride == 1) return Floats<W>::load(from + i);
            if (stride == 0) return Floats<W>(*from);
            return Floats<W>::from_lanes([&](int lane) { return from[std::min(i + lane, count - 1) * stride]; });
          };
          const auto left = read(first, inner.a);
          Functions<W>::of(f, left, f.kind == elementwise::Binary::first ? left : read(second, inner.b))
              .store(out + i, count - i);
        }
      });
}

}  // namespace mcdrop::cpu
