#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "mcdrop/backend/cpu/cpu.hpp"
#include "mcdrop/models/unet.hpp"
#include "mcdrop/mri/model/model_file.hpp"
#include "mcdrop/nn/weights.hpp"

namespace mcdrop::mri {

/// One U-Net that has learnt to reproduce normalised slices, or an ensemble of several with one architecture.
template <class B = Cpu>
struct Model {
  std::vector<UNet<2, float, B>> members;
  std::optional<TrainingRecord> training{};  ///< A plain PyTorch state dict has none.

  Index depth() const { return members.at(0).options().depth; }

  /// The members' outputs as channels. When they are trained on the mean of their losses, each learns as it would
  /// alone, since Adam does not depend on the scale of a gradient.
  Var<float, B> operator()(const Var<float, B>& input, const Pass& pass) const {
    Var<float, B> outputs = members.at(0)(input, pass);
    for (std::size_t i = 1; i < members.size(); ++i) outputs = concatenate(outputs, members[i](input, pass));
    return outputs;
  }

  /// A single network keeps PyTorch's keys, and those of an ensemble start with "members.0." and so on.
  static void visit(auto& self, auto&& visitor) {
    if (self.members.size() == 1) return UNet<2, float, B>::visit(self.members[0], visitor);
    visitor("members", self.members);
  }
};

/// A model whose first weights come from `random`.
template <class B = Cpu>
Model<B> untrained_model(const UNetOptions& options, Index members, Random random) {
  Model<B> model;
  for (Index i = 0; i < members; ++i) model.members.emplace_back(options, random);
  return model;
}

/// Reads what `save_model` wrote, or a PyTorch state dict of either of fastMRI's U-Nets, under any prefix. The
/// architecture follows from the keys and shapes.
template <class B = Cpu>
Model<B> load_model(const std::filesystem::path& path) {
  const ModelFile file = read_model(path);
  Model<B> model = untrained_model<B>(file.options, file.members, Random(0));
  model.training = file.training;
  naming(path, [&] { load_state(model, file.weights, file.prefix); });
  return model;
}

template <class B>
void save_model(const std::filesystem::path& path, const Model<B>& model) {
  write_model(path, {state(model), "", model.members.at(0).options(), std::ssize(model.members), model.training});
}

}  // namespace mcdrop::mri
