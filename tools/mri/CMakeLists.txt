mcdrop_embed(index.css index.html index.js page.css page.html page.js)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mcdrop_program(mcdrop-mri SOURCES ${sources} LIBRARIES mcdrop_prebuilt_mri mcdrop_tools_common)
install(TARGETS mcdrop-mri)
