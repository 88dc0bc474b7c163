#include "mri/runner.hpp"

#include <memory>
#include <utility>

#include "common/device.hpp"

namespace mcdrop::mri::tool {

template <class B>
static Runner runner_of(Model<B> given) {
  const auto model = std::make_shared<const Model<B>>(std::move(given));
  // A prepared network keeps its buffers from scan to scan. For an ensemble, that would multiply the memory.
  std::vector<PreparedNetwork<float, B>> single;
  if (model->members.size() == 1) single.push_back(prepare(model->members[0]));
  return {std::ssize(model->members), model->training,
          [model, single](Scan scan, const MapOptions& options) {
            return single.empty() ? map_scan(*model, std::move(scan), options)
                                  : map_scan(single, model->depth(), std::move(scan), options);
          },
          [model](const Scan& scan, int threads) { return relative_error(reconstruct(*model, scan, threads), scan); },
          [model](const std::filesystem::path& path) { save_model(path, *model); }};
}

Runner load_runner(const std::filesystem::path& path, const tools::DeviceChoice& device) {
  return tools::with_device(device, [&]<class B>() { return runner_of(load_model<B>(path)); });
}

Runner train_runner(const TrainingSet& data, const Hyperparameters& settings, const TrainOptions& options,
                    const tools::DeviceChoice& device) {
  return tools::with_device(device, [&]<class B>() { return runner_of(train_on<B>(data, settings, options)); });
}

}  // namespace mcdrop::mri::tool
