#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "mcdrop/backend/cpu/cpu.hpp"
#include "mcdrop/import/network.hpp"

namespace mcdrop::python {

namespace {

/// {name: (element, shape)}
nb::dict described(const Named<TensorType>& types) {
  nb::dict all;
  for (const auto& [name, type] : types) all[nb::cast(name)] = nb::make_tuple(type.element, dims_of(type.shape));
  return all;
}

}  // namespace

void bind_networks(nb::module_& module) {
  using Net = ImportedNetwork<>;
  const nb::call_guard<nb::gil_scoped_release> unlocked;

  nb::enum_<Element>(module, "Element")
      .value("real", Element::real)
      .value("integer", Element::integer)
      .value("boolean", Element::boolean)
      .value("complex", Element::complex);
  const nb::class_<PreparedNetwork<>> prepared(module, "PreparedNetwork");
  nb::class_<Net, PreparedNetwork<>>(module, "Network")
      .def("save", &Net::save, unlocked)
      .def("to_bytes",
           [](const Net& net) {
             const std::string bytes = encode_safetensors(net.archive());
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("metadata", [](const Net& net, const std::string& key) { return net.interpreter().archive().entry(key); })
      .def("inputs", [](const Net& net) { return described(net.input_types()); })
      .def("outputs", [](const Net& net) { return described(net.output_types()); })
      .def("dropout_sites",
           [](const Net& net) {
             nb::list sites;
             for (const auto& [name, rate] : net.dropout_sites()) sites.append(nb::make_tuple(name, rate));
             return sites;
           })
      .def("mixing_nodes", [](const Net& net) { return net.interpreter().mixing_nodes(); });

  module.def("load", &load_ensemble<>, unlocked);
  module.def("save_ensemble", &save_ensemble<float, Cpu>, unlocked);
  module.def("from_bytes", [](const nb::bytes& bytes) {
    return Net(decode_safetensors({bytes.c_str(), bytes.size()}));
  });
  module.def("from_graph", [](std::string graph, const std::map<std::string, Array>& arrays, std::string arguments) {
    std::map<std::string, Tensor<float>> tensors;
    for (const auto& [key, array] : arrays) {
      const Tensor<float> borrowed = borrowed_tensor(array);
      tensors[key] = borrowed;  // This copies the elements.
    }
    Archive archive = imported::network_archive(std::move(graph), std::move(tensors));
    archive.metadata["arguments"] = std::move(arguments);
    return Net(std::move(archive));
  });
  module.def("operators", [] {
    nb::dict table;
    for (const auto& [name, entry] : imported::operators<Var<>>()) {
      table[nb::cast(name)] = nb::make_tuple(entry.arguments, entry.complex != nullptr);
    }
    return table;
  });
  module.def("mask", [](std::uint64_t seed, Index site, double rate, Index units) {
    const Mask mask(seed, {site, rate}, 0);
    Tensor<float> kept({units});
    for (Index unit = 0; unit < units; ++unit) kept[unit] = mask.keeps(unit) ? 1 : 0;
    return to_numpy(std::move(kept));
  });
}

}  // namespace mcdrop::python
