// Whole calls of the library. peers/compare.py reads the cases from their names, and gives the peers the same work.

#include <benchmark/benchmark.h>

#include "mcdrop/mcdrop.hpp"

namespace {

using namespace mcdrop;

Precision precision = Precision::automatic;

Tensor<float> noise(const Shape& shape) {
  Random random(1);
  Tensor<float> tensor(shape);
  for (float& value : tensor.values()) value = static_cast<float>(random.normal());
  return tensor;
}

template <class Net, class Options>
Net make(const Options& options) {
  Random random(0);
  return Net(options, random);
}

ResNet<> resnet() {
  return make<ResNet<>>(ResNetOptions{.inputs = 2,
                                      .length = 512,
                                      .outputs = 1024,
                                      .stem = {32, 4},
                                      .stem_kernel = 15,
                                      .blocks = {{32, 1}, {48, 2}, {64, 2}},
                                      .kernel = 7,
                                      .hidden = {64},
                                      .dropout = 0.05});
}

/// Times a prepared network, since the peers too are timed on a model that they have compiled and run before.
void time_passes(benchmark::State& state, const auto& unprepared, const Shape& shape, Index passes) {
  const auto net = prepare(unprepared);
  const auto inputs = noise(shape);
  predict(net, inputs, {.passes = std::min<Index>(passes, 4), .precision = precision});
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(predict(net, inputs, {.passes = passes, .precision = precision}));
}

void time_training(benchmark::State& state, auto net, const Shape& input, const Shape& target) {
  const Batch<float> batch{noise(input), noise(target)};
  Trainer trainer(net, l1_loss);
  trainer.step(batch, 1e-3);
  for ([[maybe_unused]] auto iteration : state) trainer.step(batch, 1e-3);
}

void unet_passes(benchmark::State& state) {
  const UNetOptions options{.channels = state.range(3),
                            .dropout = static_cast<double>(state.range(4)) / 100,
                            .units = state.range(5) != 0 ? Units::elements : Units::channels};
  time_passes(state, make<UNet<>>(options), {state.range(0), 1, state.range(1), state.range(2)}, state.range(6));
}

void later_unet_passes(benchmark::State& state) {
  const UNetOptions options{.dropout = 0.5, .kind = UNetKind::transposing};
  time_passes(state, make<UNet<>>(options), {state.range(0), 1, 320, 320}, state.range(1));
}

void unet_training(benchmark::State& state) {
  const Shape shape{state.range(0), 1, 320, 320};
  time_training(state, make<UNet<>>(UNetOptions{}), shape, shape);
}

void resnet_passes(benchmark::State& state) { time_passes(state, resnet(), {state.range(0), 2, 512}, state.range(1)); }

void resnet_training(benchmark::State& state) {
  time_training(state, resnet(), {state.range(0), 2, 512}, {state.range(0), 1024});
}

void wall_clock(benchmark::internal::Benchmark* benchmark) { benchmark->UseRealTime()->Unit(benchmark::kMillisecond); }

BENCHMARK(unet_passes)
    ->Apply(wall_clock)
    ->ArgNames({"examples", "height", "width", "channels", "percent", "elements", "passes"})
    ->Args({1, 320, 320, 32, 50, 0, 128})
    ->Args({10, 320, 320, 32, 50, 0, 128})
    ->Args({1, 320, 320, 32, 50, 0, 1280})
    ->Args({1, 64, 64, 32, 50, 0, 128})
    ->Args({32, 64, 64, 32, 50, 0, 128})
    ->Args({1, 181, 217, 32, 50, 0, 128})
    ->Args({1, 640, 368, 32, 50, 0, 128})
    ->Args({1, 320, 320, 16, 50, 0, 128})
    ->Args({1, 320, 320, 64, 50, 0, 128})
    ->Args({1, 320, 320, 32, 10, 0, 128})
    ->Args({1, 320, 320, 32, 50, 1, 128});
BENCHMARK(later_unet_passes)->Apply(wall_clock)->ArgNames({"examples", "passes"})->Args({1, 128});
BENCHMARK(unet_training)->Apply(wall_clock)->ArgName("examples")->Arg(1)->Arg(8);
BENCHMARK(resnet_passes)->Apply(wall_clock)->ArgNames({"examples", "passes"})->Args({1, 50})->Args({1000, 50});
BENCHMARK(resnet_training)->Apply(wall_clock)->ArgName("examples")->Arg(64);

}  // namespace

/// After Google Benchmark's own options, the word `fp32` keeps the passes from running in 8 bits.
int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc > 1 && argv[1] == name_of(Precision::fp32)) precision = Precision::fp32;
  benchmark::RunSpecifiedBenchmarks();
}
