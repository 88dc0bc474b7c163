# mcdrop::cuda, where the headers of CUDA 13 and cuDNN 9 are found, for mcdrop's own build and for find_package(mcdrop).
# Nothing of NVIDIA's is linked: the back end loads its libraries at first use.

function(mcdrop_add_cuda)
  set(roots ${CUDAToolkit_ROOT} ${CUDNN_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /opt/cuda)
  set(folders "")
  # NVIDIA ships each of these in a package of its own.
  foreach(header cuda_runtime_api.h crt/host_defines.h nv/target nvrtc.h cublas_v2.h cudnn_version.h)
    string(MAKE_C_IDENTIFIER MCDROP_${header}_DIR folder)
    find_path(${folder} ${header} HINTS ${roots} PATH_SUFFIXES include)
    mark_as_advanced(${folder})
    if(NOT ${folder})
      message(STATUS "mcdrop::cuda is left out: ${header} was not found")
      return()
    endif()
    list(APPEND folders ${${folder}})
  endforeach()
  file(STRINGS ${MCDROP_cuda_runtime_api_h_DIR}/cuda_runtime_api.h cuda REGEX "define CUDART_VERSION +13[0-9][0-9][0-9]")
  file(STRINGS ${MCDROP_cudnn_version_h_DIR}/cudnn_version.h cudnn REGEX "define CUDNN_MAJOR +9")
  if(NOT cuda OR NOT cudnn)
    message(STATUS "mcdrop::cuda is left out: it needs CUDA 13 and cuDNN 9")
    return()
  endif()

  add_library(mcdrop_cuda INTERFACE)
  add_library(mcdrop::cuda ALIAS mcdrop_cuda)
  target_include_directories(mcdrop_cuda SYSTEM INTERFACE ${folders})
  target_link_libraries(mcdrop_cuda INTERFACE mcdrop::core ${CMAKE_DL_LIBS})
endfunction()

if(NOT TARGET mcdrop_cuda)
  mcdrop_add_cuda()
endif()
