# `cpack` in the build folder makes a tarball and a Debian package of all that `cmake --install` installs.

install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The mcdrop developers")
set(CPACK_PACKAGE_DESCRIPTION
  "A header-only library, and programs for uncertainty maps of MRI scans\nand for brain metabolites from MR spectra.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libeigen3-dev, nlohmann-json3-dev, libdnnl-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "zlib1g-dev, libgdcm-dev, libhdf5-dev, openmpi-bin")
include(CPack)
