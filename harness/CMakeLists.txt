find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(capstone REQUIRED IMPORTED_TARGET capstone)

# Valgrind 3.19 cannot read Clang's DWARF 5.
add_compile_options($<$<CONFIG:Debug,RelWithDebInfo>:-gdwarf-4>)

# The sources of the given folders.
function(collcheck_sources target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    get_filename_component(group ${folder} NAME)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  if(COLLCHECK_FOLDER_UNITS)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  endif()
endfunction()

file(GLOB_RECURSE layered_sources CONFIGURE_DEPENDS common/*.?pp driver/*.?pp worker/*.?pp)
add_custom_command(OUTPUT includes.checked
  COMMAND ${CMAKE_COMMAND} -DHARNESS=${CMAKE_CURRENT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake
  COMMAND ${CMAKE_COMMAND} -E touch includes.checked
  DEPENDS ${layered_sources} check_includes.cmake COMMENT "Checking the includes between folders" VERBATIM)
add_custom_target(collcheck_includes DEPENDS includes.checked)

add_library(collcheck_common STATIC)
collcheck_sources(collcheck_common common/basics common/model common/keys common/reference common/protocol)
target_include_directories(collcheck_common PUBLIC .)
target_link_libraries(collcheck_common PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(collcheck_common collcheck_includes)

include(worker/workers.cmake)
include(driver/driver.cmake)
