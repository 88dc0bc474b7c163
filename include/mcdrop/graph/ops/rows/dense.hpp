#pragma once

// A linear layer whose weight stays as it is, for a back end with row kernels. It has no gradient.

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "mcdrop/graph/graph.hpp"

namespace mcdrop {

/// Caches for the back end's packed and rounded copies of one weight.
struct WeightForms {
  Memo packed, rounded;
};

/// The cached copies of a network's weights, which all its plans share.
class KeptWeights {
 public:
  /// Only borrowed weights are shared, by address. Any other array may be freed with its plan, and its address reused.
  template <class T, class B>
  std::shared_ptr<WeightForms> of(const Node<T, B>& weight, bool inputs_first) {
    if (!weight.data || weight.data.use_count() > 0) return std::make_shared<WeightForms>();
    auto& forms = borrowed_[{weight.data.get(), inputs_first}];
    return forms ? forms : forms = std::make_shared<WeightForms>();
  }

 private:
  std::map<std::pair<const void*, bool>, std::shared_ptr<WeightForms>> borrowed_;
};

/// One weight's products in one run of a plan: in fp32, or in 8 bits as deviations from the run's anchors.
/// `x` holds `steps` arrays of `rows` rows, one after another.
template <class T, RowKernels B>
class AnchoredProducts {
 public:
  AnchoredProducts(const Forward<T, B>& step, const LinearMap<T>& map, WeightForms& forms, std::shared_ptr<T> x,
                   Index steps, Index rows, std::vector<Index> wanted)
      : map_(map), forms_(forms), x_(std::move(x)), rows_(rows), exact_(std::move(wanted)) {
    // The packed copy is cached for a recurrent weight, which multiplies only a few rows at a time, and for a small
    // one, which costs little memory.
    keeps_packed_ = steps > 1 || map.inputs * map.outputs <= 1 << 16;
    Anchors<T>* anchors = step.run.anchors;
    if (!anchors || !B::rounds_rows(map.inputs, map.outputs)) return;
    records_ = !anchors->complete;
    if (records_) anchors->products.push_back({x_, step.run.workspace->take(steps * rows * map.outputs), rows});
    anchor_ = &anchors->products.at(step.run.next_anchor++);
    if (records_) return;
    const Index each = anchor_->rows / std::max<Index>(std::ssize(anchors->exact), 1);
    const auto rounds = [&](Index row) { return anchors->rounds(row / each); };
    std::ranges::copy_if(exact_, std::back_inserter(rounded_), rounds);
    std::erase_if(exact_, rounds);
  }

  /// y = activation(map(x)) at one step.
  void operator()(Index step, T* y, const std::optional<elementwise::Unary>& activation = {},
                  const KeptInputs<T>* kept = nullptr) const {
    const auto [inputs, outputs] = std::pair(map_.inputs, map_.outputs);
    RowProduct<T> product{map_,       {x_.get() + step * rows_ * inputs, inputs}, {y, outputs}, exact_,
                          activation, keeps_packed_ ? &forms_.packed : nullptr};
    product.kept = kept;
    T* y0 = anchor_ ? anchor_->y.get() + step * anchor_->rows * outputs : nullptr;
    if (records_) product.before_activation = {y0, outputs};
    if (!exact_.empty()) B::multiply_rows(product);
    if (rounded_.empty()) return;
    product.rows = rounded_;
    B::multiply_deviations(
        product,
        {{anchor_->x.get() + step * anchor_->rows * inputs, inputs}, {y0, outputs}, anchor_->rows, &forms_.rounded});
  }

 private:
  LinearMap<T> map_;
  WeightForms& forms_;
  std::shared_ptr<T> x_;
  Index rows_;
  std::vector<Index> exact_, rounded_;
  const typename Anchors<T>::Product* anchor_ = nullptr;
  bool records_ = false, keeps_packed_;
};

namespace ops {

/// A linear layer on the row kernel. Its inputs are x (rows, inputs), the weight, and the bias if there is one.
struct Dense {
  static constexpr auto name = "dense";
  bool inputs_first;
  std::shared_ptr<WeightForms> forms;
  std::optional<elementwise::Unary> activation{};
  std::optional<DropoutSite> skips{};  ///< A dropout on x whose mask all rows share. What it drops is not read.

  Traits traits() const { return {.dropout = skips}; }

  Shape shape(const Shape& x, const Shape& weight, const auto&... /*bias*/) const {
    return x.with_channels(weight[inputs_first ? 1 : 0]);
  }

  template <class T, RowKernels B>
  Value<T> forward(const Forward<T, B>& step) const {
    const Index rows = step.shape.batch();
    const LinearMap<T> map{step.input(0).shape.channels(), step.shape.channels(), step.data(1), inputs_first,
                           step.data(2)};
    const auto y = step.run.workspace->take(step.shape.size());
    const AnchoredProducts<T, B> multiply(step, map, *forms, step.array(0), 1, rows, step.needed_rows(rows));
    KeptInputs<T> kept{};
    if (skips) kept = {kept_channels(step.input(0).shape, step.run.draws.mask(*skips, 0)), T(skips->gain())};
    multiply(0, y.get(), activation, skips ? &kept : nullptr);
    return Value<T>::plain(step.shape, y);
  }
};

}  // namespace ops
}  // namespace mcdrop
