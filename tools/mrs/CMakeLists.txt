file(GLOB_RECURSE pages CONFIGURE_DEPENDS *.html *.css *.js)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
mcdrop_embed(${pages})
mcdrop_program(mcdrop-mrs SOURCES ${sources} LIBRARIES mcdrop::mrs_compiled mcdrop_tools_common)
mcdrop_cold(mcdrop-mrs)
install(TARGETS mcdrop-mrs)

# The shipped models lie at the same place relative to the program, whether it is built or installed.
set(shared ../share/mcdrop)
target_compile_definitions(mcdrop-mrs PRIVATE MCDROP_MODELS="${shared}/models")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin/${shared})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/models ${PROJECT_BINARY_DIR}/bin/${shared}/models SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/models DESTINATION ${CMAKE_INSTALL_BINDIR}/${shared})
