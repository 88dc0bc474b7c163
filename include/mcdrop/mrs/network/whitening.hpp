#pragma once

#include "mcdrop/graph/ops/arithmetic.hpp"
#include "mcdrop/graph/ops/convolution.hpp"
#include "mcdrop/graph/ops/layout.hpp"
#include "mcdrop/mrs/network/tensors.hpp"
#include "mcdrop/stats/principal_components.hpp"

namespace mcdrop::mrs {

/// A fixed first layer. It centres spectra and shrinks their strongest principal components to the size of the rest,
/// so that baselines and the tall singlets do not drown the weak metabolites. A peak stays where it was.
class Whitening {
 public:
  /// Until it is fitted, it changes nothing.
  explicit Whitening(Index size) : directions_({rank, size}), bias_({size}) {}

  void fit(const Tensor<float>& examples) {
    constexpr double least_variance = 1e-3;
    Eigen::MatrixXd centred = tensor_to_columns(examples);
    const Eigen::VectorXd mean = centred.rowwise().mean();
    centred.colwise() -= mean;
    const PrincipalComponents components = principal_components(centred, rank);
    const Eigen::ArrayXd variances = components.variances.array() + least_variance;
    const Eigen::VectorXd weights = (1 - (variances[0] / variances).sqrt()).sqrt();
    const Eigen::MatrixXd directions = components.directions * weights.asDiagonal();
    directions_ = columns_to_tensor(directions);
    Eigen::VectorXf::Map(bias_.data(), mean.size()) =
        (mean - product(directions, product(directions.transpose(), mean))).cast<float>();
  }

  /// (I − D Dᵀ) (x − mean), with the directions as the columns of D.
  template <Variable V>
  V operator()(const V& x) const {
    const V along = linear(flatten(x), x.constant(directions_));
    const V back = x.constant(columns_to_tensor(tensor_to_columns(directions_).transpose()));
    return reshape(flatten(x) - linear(along, back, x.constant(bias_)), x.shape());
  }

  static void visit(auto& self, auto&& visitor) {
    visitor("directions", self.directions_);
    visitor("bias", self.bias_);
  }

 private:
  static constexpr Index rank = 128;  // Beyond these, spectra differ by little but noise.

  Tensor<float> directions_, bias_;
};

}  // namespace mcdrop::mrs
