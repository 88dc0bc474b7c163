include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/mcdrop-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/compiled.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
