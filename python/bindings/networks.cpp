#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "mcdrop/backend/cpu/cpu.hpp"
#include "mcdrop/import/network.hpp"

namespace mcdrop::python {

void bind_networks(nb::module_& module) {
  using Net = ImportedNetwork<>;
  const nb::call_guard<nb::gil_scoped_release> unlocked;

  const nb::class_<PreparedNetwork<>> prepared(module, "PreparedNetwork");
  nb::class_<Net, PreparedNetwork<>>(module, "Network")
      .def("save", &Net::save, unlocked)
      .def("to_bytes",
           [](const Net& net) {
             const std::string bytes = encode_safetensors(net.interpreter().archive());
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("dropout_rates", &Net::dropout_rates)
      .def("example_shape",
           [](const Net& net) {
             const auto dims = net.example_shape().dims();
             return std::vector(dims.begin(), dims.end());
           })
      .def("mixing_nodes", [](const Net& net) { return net.interpreter().mixing_nodes(); })
      .def("takes_batches", [](const Net& net) { return net.interpreter().takes_batches(); });

  module.def("load", &load_network<>, unlocked);
  module.def("from_bytes", [](const nb::bytes& bytes) {
    return Net(decode_safetensors({bytes.c_str(), bytes.size()}));
  });
  module.def("from_graph", [](std::string graph, const std::map<std::string, Array>& arrays) {
    std::map<std::string, Tensor<float>> tensors;
    for (const auto& [key, array] : arrays) {
      const Tensor<float> borrowed = borrowed_tensor(array);
      tensors[key] = borrowed;  // This copies the elements.
    }
    return Net(imported::network_archive(std::move(graph), std::move(tensors)));
  });
  module.def("operators", [] {
    std::map<std::string, std::vector<std::string>> arguments;
    for (const auto& [name, entry] : imported::operators<Var<>>()) arguments[name] = entry.arguments;
    return arguments;
  });
}

}  // namespace mcdrop::python
