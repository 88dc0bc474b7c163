#pragma once

// The planner and the sampler for floats on the CPU. Only the target mcdrop::compiled includes this.

#include "mcdrop/backend/cpu/cpu.hpp"
#include "mcdrop/mc/classify.hpp"

namespace mcdrop::detail {

template Prediction<float> predict(const PreparedNetwork<>&, const Inputs<float>&, const PredictOptions&,
                                   const SampleObserver<float>&);
template Samples<float> sample(const PreparedNetwork<>&, const Inputs<float>&, const PredictOptions&);
template Classification<float> classify(const PreparedNetwork<>&, const Inputs<float>&, const PredictOptions&,
                                        std::optional<Activation>);

}  // namespace mcdrop::detail
