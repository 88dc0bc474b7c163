#pragma once

// A linear layer in floats. A large weight is packed a panel at a time as it is used, so that it needs no second copy.

#include "mcdrop/backend/cpu/rows/panels.hpp"
#include "mcdrop/core/tensor.hpp"

namespace mcdrop::cpu {

inline Tensor<float> packed_panels(const LinearMap<float>& map) {
  Tensor<float> panels({panels_of(map), map.inputs, panel_width});
  for (Index panel = 0; panel < panels_of(map); ++panel) pack_panel(map, panel, panels.example(panel).data());
  return panels;
}

/// A few outputs would leave most of a vector empty, so here the vectors run along the inputs. With `odds`, each row's
/// outputs are followed by odds * sum((w x)^2) for each: see ops::MixMoments.
inline void multiply_narrow(const RowProduct<float>& product, std::optional<float> odds = {}) {
  const LinearMap<float>& map = product.map;
  for_each_plane(1, std::ssize(product.rows), map.inputs, [=]<int W>(Index, Index item) MCDROP_INLINE {
    using F = Floats<W>;
    const float* x = product.x[product.rows[item]];
    float* y = product.y[product.rows[item]];
    for (Index output = 0; output < map.outputs; ++output) {
      const float* weight = map.weight + output * map.inputs;
      F sums, squares;
      for_each_vector<W>(map.inputs, [&](Index i, Index lanes) MCDROP_INLINE {
        const F terms = (F::load(x + i) * F::load(weight + i)).first(lanes);
        sums = sums + terms, squares = mul_add(terms, terms, squares);
      });
      y[output] = sums.sum() + (map.bias ? map.bias[output] : 0);
      if (odds) y[map.outputs + output] = *odds * squares.sum();
    }
  });
}

inline void multiply_rows(const RowProduct<float>& product) {
  const LinearMap<float>& map = product.map;
  if (map.outputs <= 4 && !map.inputs_first && !product.activation && !product.kept) return multiply_narrow(product);
  const Index size = map.inputs * panel_width;
  const float* cached = product.packed ? product.packed->get([&] { return packed_panels(map); }).data() : nullptr;
  for_each_panel(product, map.inputs, [&](Index panel, Index begin, Index end) {
    float* fresh = cached ? nullptr : scratch<struct FreshPanel>(size);
    if (fresh) pack_panel(map, panel, fresh);
    const float* source = cached ? cached : map.weight;
    const PanelWork work{panel,
                         map.inputs,
                         cached ? cached + panel * size : fresh,
                         source + std::min(panel + 1, panels_of(map) - 1) * size,
                         begin,
                         end};
    vectorised([=]<int W>() MCDROP_INLINE {
      multiply_panel<W, Packing::floats>(
          product, work, [&](Index i) MCDROP_INLINE { return product.x[product.rows[i]]; },
          [](Index, Index) MCDROP_INLINE {},
          [bias = map.bias, gain = product.kept ? product.kept->gain : 1](Index) MCDROP_INLINE {
            return [=](Index column, const Floats<W>& sums)
                       MCDROP_INLINE { return mul_add(sums, gain, bias ? Floats<W>::load(bias + column) : 0.0F); };
          });
    });
  });
}

}  // namespace mcdrop::cpu
