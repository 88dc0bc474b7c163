# The header-only targets mcdrop::NAME, and their installed package.

function(mcdrop_library name)
  foreach(dependency IN LISTS ARGN)
    if(NOT TARGET ${dependency})
      message(STATUS "mcdrop::${name} is left out: ${dependency} was not found")
      return()
    endif()
  endforeach()
  add_library(mcdrop_${name} INTERFACE)
  add_library(mcdrop::${name} ALIAS mcdrop_${name})
  set_target_properties(mcdrop_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(mcdrop_${name} INTERFACE ${ARGN})
  install(TARGETS mcdrop_${name} EXPORT mcdrop)
endfunction()

mcdrop_library(core Eigen3::Eigen nlohmann_json::nlohmann_json)
target_compile_features(mcdrop_core INTERFACE cxx_std_20)
target_include_directories(mcdrop_core INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

mcdrop_library(mcdrop mcdrop::core mcdrop::dependency::dnnl OpenMP::OpenMP_CXX)
mcdrop_library(mri mcdrop::mcdrop ZLIB::ZLIB mcdrop::dependency::gdcm mcdrop::dependency::hdf5)
mcdrop_library(mrs mcdrop::mcdrop ZLIB::ZLIB)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/mcdrop)
write_basic_package_version_file(mcdrop-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(DIRECTORY include/mcdrop TYPE INCLUDE)
install(EXPORT mcdrop NAMESPACE mcdrop:: FILE mcdrop-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/mcdrop-config.cmake cmake/dependencies.cmake cmake/compiled.cmake cmake/cuda.cmake
  ${PROJECT_BINARY_DIR}/mcdrop-config-version.cmake DESTINATION ${package_dir})
