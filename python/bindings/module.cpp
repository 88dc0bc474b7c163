#include "binding.hpp"

namespace {

namespace nb = nanobind;

/// Translates an exception of the library into a class that shows as mcdrop.NAME.
template <class Exception>
nb::object bind_error(nb::module_& module, const char* name, const nb::tuple& bases, const char* doc) {
  nb::object type = nb::exception<Exception>(module, name, bases);
  type.attr("__module__") = "mcdrop";
  type.attr("__doc__") = doc;
  return type;
}

}  // namespace

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the signature is nanobind's.
  using namespace mcdrop;
  const nb::handle exception = PyExc_Exception, value_error = PyExc_ValueError, os_error = PyExc_OSError;
  const auto error = bind_error<Error>(module, "Error", nb::make_tuple(exception), "The base of mcdrop's errors.");
  bind_error<ShapeError>(module, "ShapeError", nb::make_tuple(error, value_error),
                         "An array whose shape the network cannot take.");
  bind_error<ArgumentError>(module, "ArgumentError", nb::make_tuple(error, value_error),
                            "A setting outside its range.");
  bind_error<FileError>(module, "FileError", nb::make_tuple(error, os_error),
                        "A file that cannot be read or written, or that does not hold what it should.");
  module.attr("__version__") = MCDROP_VERSION;
  python::bind_mrs(module);
  python::bind_networks(module);
  python::bind_prediction(module);
  python::bind_calibration(module);
}
