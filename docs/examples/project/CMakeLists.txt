# A project that tests its kernels with kerf. See docs/install.md.
cmake_minimum_required(VERSION 3.20)
project(kernels LANGUAGES C CXX)

set(KERF_GIT_URL "" CACHE STRING "Where to fetch kerf from; without it, kerf must be installed")
set(KERF_GIT_TAG main CACHE STRING "The commit, tag or branch to fetch")
if(KERF_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(kerf GIT_REPOSITORY ${KERF_GIT_URL} GIT_TAG ${KERF_GIT_TAG})
  FetchContent_MakeAvailable(kerf)
else()
  find_package(kerf 0.1 REQUIRED)
endif()
enable_testing()

# An exported function needs no harness.
add_library(kernels SHARED row_sum.c)
kerf_add_test(row_sum LIBRARY kernels SYMBOL row_sum KNOWN kerf-known.json
  OPTIONS --op sum --runs 5000)

# A plugin lists its own kernels.
kerf_add_plugin(example COVERAGE SOURCES ../plugin.cpp)
target_compile_features(example PRIVATE cxx_std_20)
kerf_add_test(plugin LIBRARY example OPTIONS --runs 5000)
