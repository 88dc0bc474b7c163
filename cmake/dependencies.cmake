# Finds what mcdrop stands on, for its own build and for find_package(mcdrop).
# Each library that is found becomes a target mcdrop::dependency::NAME.

# For libraries whose own CMake package is missing, or asks for more than mcdrop uses.
function(mcdrop_find name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER" "SUFFIXES;LIBRARIES")
  find_path(MCDROP_${name}_INCLUDE_DIR ${arg_HEADER} PATH_SUFFIXES ${arg_SUFFIXES})
  if(TARGET mcdrop::dependency::${name} OR NOT MCDROP_${name}_INCLUDE_DIR)
    return()
  endif()
  set(libraries "")
  foreach(library IN LISTS arg_LIBRARIES)
    find_library(MCDROP_${library}_LIBRARY ${library} PATH_SUFFIXES ${arg_SUFFIXES})
    if(NOT MCDROP_${library}_LIBRARY)
      return()
    endif()
    list(APPEND libraries ${MCDROP_${library}_LIBRARY})
  endforeach()
  add_library(mcdrop::dependency::${name} INTERFACE IMPORTED)
  target_include_directories(mcdrop::dependency::${name} INTERFACE ${MCDROP_${name}_INCLUDE_DIR})
  target_link_libraries(mcdrop::dependency::${name} INTERFACE ${libraries})
endfunction()

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenMP QUIET COMPONENTS CXX)
mcdrop_find(dnnl HEADER oneapi/dnnl/dnnl.hpp LIBRARIES dnnl)
find_package(ZLIB QUIET)
mcdrop_find(gdcm HEADER gdcmPixmapReader.h SUFFIXES gdcm-3.2 gdcm-3.0 gdcm
  LIBRARIES gdcmMSFF gdcmDICT gdcmDSED gdcmCommon)
mcdrop_find(hdf5 HEADER hdf5.h SUFFIXES hdf5/serial LIBRARIES hdf5)
