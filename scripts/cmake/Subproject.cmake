# kerf under add_subdirectory or FetchContent. It is a tool and not a library, so it gets a build of
# its own: the parent's flags (-ffast-math would ruin the oracles), build type, target names and
# copies of fmt or Eigen never meet kerf's. The parent sees what find_package(kerf) would give it.
include(ExternalProject)

set(KERF_CMAKE_ARGS "" CACHE STRING "A list of further arguments for configuring kerf's own build")

set(kerf_arguments -DKERF_DEVELOPMENT=OFF -DCMAKE_BUILD_TYPE=Release
  -DCMAKE_C_FLAGS= -DCMAKE_CXX_FLAGS= -DCMAKE_EXE_LINKER_FLAGS= -DCMAKE_MODULE_LINKER_FLAGS=)
foreach(name CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_C_COMPILER_LAUNCHER
    CMAKE_CXX_COMPILER_LAUNCHER CMAKE_PREFIX_PATH CMAKE_MAKE_PROGRAM)
  if(${name})
    # With CXX="ccache clang++", CMake keeps the real compiler in ARG1.
    separate_arguments(more UNIX_COMMAND "${${name}_ARG1}")
    string(JOIN "|" value ${${name}} ${more})
    list(APPEND kerf_arguments "-D${name}=${value}")
  endif()
endforeach()

# One configuration of kerf serves all of the parent's.
string(REPLACE " Multi-Config" "" kerf_generator "${CMAKE_GENERATOR}")
set(kerf_build ${CMAKE_CURRENT_BINARY_DIR}/build)
if(kerf_generator MATCHES "Makefiles")
  # So that it shares the parent's jobs.
  set(kerf_build_command "$(MAKE)" kerf)
else()
  set(kerf_build_command ${CMAKE_COMMAND} --build . --target kerf)
endif()

ExternalProject_Add(kerf_build
  SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}
  BINARY_DIR ${kerf_build}
  CMAKE_GENERATOR ${kerf_generator}
  LIST_SEPARATOR |
  CMAKE_ARGS --no-warn-unused-cli ${kerf_arguments} ${KERF_CMAKE_ARGS}
  BUILD_COMMAND ${kerf_build_command}
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${kerf_build}/kerf
  USES_TERMINAL_BUILD ON
  INSTALL_COMMAND "")

include(${CMAKE_CURRENT_LIST_DIR}/FindDLPack.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Plugin.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddTest.cmake)

add_executable(kerf::kerf IMPORTED GLOBAL)
set_target_properties(kerf::kerf PROPERTIES IMPORTED_LOCATION ${kerf_build}/kerf)
add_dependencies(kerf::kerf kerf_build)

add_library(kerf::header INTERFACE IMPORTED GLOBAL)
target_include_directories(kerf::header INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/src/include)
if(DLPack_FOUND)
  target_include_directories(kerf::header INTERFACE ${DLPack_INCLUDE_DIR})
endif()
