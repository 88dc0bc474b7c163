# The package's compiled module. `pip install .` builds it; the target `python` builds it in place, for
# PYTHONPATH=build/python.

if(NOT TARGET mcdrop::mrs)
  message(FATAL_ERROR "The package needs oneDNN, OpenMP and zlib (Debian and Ubuntu: libdnnl-dev zlib1g-dev)")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The module holds loops over whole results, which nanobind's usual -Os would leave without vectors.
file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN mcdrop ${sources})
# It takes the MRS fit from the headers, since mcdrop::mrs_compiled also holds the readers and the training.
target_link_libraries(_core PRIVATE mcdrop::mrs mcdrop::compiled)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
mcdrop_own(_core)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mcdrop)
install(TARGETS _core LIBRARY DESTINATION mcdrop COMPONENT python EXCLUDE_FROM_ALL)
if(MCDROP_LICENSES)  # A folder with the licences of what a wheel compiles in or carries.
  install(DIRECTORY ${MCDROP_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python EXCLUDE_FROM_ALL)
endif()

file(GLOB parts CONFIGURE_DEPENDS mcdrop/*)
add_custom_target(python COMMAND ln -sf ${parts} ${CMAKE_CURRENT_BINARY_DIR}/mcdrop DEPENDS _core)
