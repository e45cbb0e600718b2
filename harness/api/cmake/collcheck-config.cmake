include("${CMAKE_CURRENT_LIST_DIR}/collcheck-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/collcheck_add_test.cmake")
