mcdrop_embed(page.css)
mcdrop_program(mcdrop-mrs SOURCES main.cpp cuda.cpp LIBRARIES mcdrop_prebuilt_mrs mcdrop_tools_common)
install(TARGETS mcdrop-mrs)

# The shipped models lie at the same place relative to the program, whether it is built or installed.
set(shared ../share/mcdrop)
target_compile_definitions(mcdrop-mrs PRIVATE MCDROP_MODELS="${shared}/models")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin/${shared})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/models ${PROJECT_BINARY_DIR}/bin/${shared}/models SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/models DESTINATION ${CMAKE_INSTALL_BINDIR}/${shared})
