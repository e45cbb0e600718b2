# What other projects use. The names are the same through FetchContent and through find_package.
find_package(nlohmann_json REQUIRED)
include(cmake/collcheck_add_test.cmake)

add_executable(collcheck::collcheck ALIAS collcheck)

add_library(collcheck_api STATIC collcheck.cpp)
add_library(collcheck::api ALIAS collcheck_api)
set_target_properties(collcheck_api PROPERTIES EXPORT_NAME api UNITY_BUILD OFF)
target_compile_features(collcheck_api PUBLIC cxx_std_17)
target_compile_definitions(collcheck_api PUBLIC COLLCHECK_EXECUTABLE="$<TARGET_FILE:collcheck::collcheck>")
target_include_directories(collcheck_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(collcheck_api PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
add_dependencies(collcheck_api collcheck)

add_library(collcheck_tmp_buffer INTERFACE)
add_library(collcheck::tmp_buffer ALIAS collcheck_tmp_buffer)
set_target_properties(collcheck_tmp_buffer PROPERTIES EXPORT_NAME tmp_buffer)
target_include_directories(collcheck_tmp_buffer INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/allocators/include>)
