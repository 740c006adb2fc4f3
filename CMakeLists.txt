cmake_minimum_required(VERSION 3.20)
project(kerf VERSION 0.1.0 LANGUAGES C CXX)

option(KERF_WERROR "Treat compiler warnings as errors" OFF)
option(KERF_TESTS "Fail if the tests cannot be built" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
  $<$<BOOL:${KERF_WERROR}>:-Werror>)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 gives this for correct uses of std::string once it has inlined them.
  add_compile_options(-Wno-restrict)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/scripts/cmake)
find_package(CLI11 REQUIRED)
find_package(DLPack REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(FFI REQUIRED)
find_package(LibFuzzer REQUIRED)
find_package(MPFR REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
include(FuzzerRuntime)
include(Plugin)

add_subdirectory(src)
add_subdirectory(reference)
add_subdirectory(fuzzers)

if(KERF_TESTS)
  find_package(GTest REQUIRED)
else()
  find_package(GTest QUIET)
endif()
if(GTest_FOUND)
  enable_testing()
  add_subdirectory(tests)
endif()
