// The network on a GPU. The library of prebuilt definitions has it for the CPU.

#ifdef MCDROP_CUDA
#include "mcdrop/backend/cuda/cuda.hpp"

#include "mcdrop/mrs/network/on_device.hpp"

namespace mcdrop::mrs {

template void TrainedNetwork::run_on<Cuda>(const BasisSet&);
template TrainedNetwork train_network<Cuda>(const BasisSet&, const TrainingRecipe&, TrainOptions);

}  // namespace mcdrop::mrs
#endif
