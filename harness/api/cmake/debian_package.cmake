set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "collcheck maintainers" CACHE STRING "The Maintainer field of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "fuzzer for MPI collectives")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Runs MPI collective implementations in SimGrid, and shows the smallest case\nthat leaks, overflows or gives a wrong result.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Bundled and user code is compiled at run time, against SimGrid's headers.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang, libsimgrid-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libclang-rt-dev, valgrind")
include(CPack)
