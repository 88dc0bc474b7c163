// The graph of a network file, beside the tensors of a stored one. A graph that loads is also run, if it is small.

#include "mcdrop/import/network.hpp"

#include <cstdlib>
#include <random>

#include "mcdrop/backend/reference/reference.hpp"
#include "mcdrop/mc/predict.hpp"
#include "target.hpp"

using namespace mcdrop;

// A graph may rightly ask for more memory than the fuzzer allows. It is then turned away, as on a small machine.
thread_local std::size_t largest_block = SIZE_MAX;
void* operator new(std::size_t size) { return size > largest_block ? throw std::bad_alloc() : std::malloc(size); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

void parse(std::string_view bytes) try {
  largest_block = 4 << 20;
  const std::shared_ptr<void> restore(nullptr, [](void*) { largest_block = SIZE_MAX; });
  static const Archive stored =
      read_safetensors(std::filesystem::path(__FILE__).parent_path() / "../import/version-2/operators.safetensors");
  const ImportedNetwork<float, Reference> net(imported::network_archive(std::string(bytes), stored.tensors));
  net.interpreter().mixing_nodes();
  if (std::ranges::any_of(net.input_types(), [](const auto& input) { return input.item.shape.size() > 5000; })) return;
  Inputs<> inputs;
  for (const auto& [name, type] : net.input_types())
    inputs.add(name, {Tensor<float>(type.shape.with_batch(2)), type.element});
  for (const auto& [name, type] : net.output_types()) {
    const auto planned = net.planned({.inputs = net.input_types(), .output = name});
    if (std::ranges::any_of(planned->plan.graph(), [](const auto& node) { return node.shape.size() > 5000; })) return;
    sample(net, inputs, {.passes = 2, .output = name});
  }
} catch (const std::bad_alloc&) {
  return;
}

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

/// Most changes of bytes only break the JSON, so most mutations put another value in a number's place, or change an op.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed) {
  static const auto& operators = imported::operators<Var<float, Reference>>();
  constexpr std::array values{"0",
                              "1",
                              "2",
                              "3",
                              "4",
                              "5",
                              "9",
                              "-1",
                              "-2",
                              "-7",
                              "0.5",
                              "1e300",
                              "1048576",
                              "2147483647",
                              "-2147483647",
                              "null",
                              "[]",
                              "[1,2]",
                              "\"same\"",
                              "{\"node\":0}",
                              "{\"node\":1}",
                              "{\"nan\":1}",
                              "{\"infinity\":1}"};
  std::minstd_rand random(seed);
  std::string graph(data, size);
  const bool op = random() % 4 == 0;
  const std::size_t from = random() % (size + 1);
  std::size_t begin = op ? graph.find("\"op\":\"", from) : graph.find_first_of("-0123456789", from);
  if (begin == std::string::npos || random() % 5 == 0) return LLVMFuzzerMutate(data, size, room);
  begin += op ? 6 : 0;
  const std::size_t end = op ? graph.find('"', begin) : graph.find_first_not_of("-.e0123456789", begin);
  graph.replace(
      begin, end - begin,
      op ? std::next(operators.begin(), random() % operators.size())->first : values[random() % values.size()]);
  return graph.copy(data, room);
}
