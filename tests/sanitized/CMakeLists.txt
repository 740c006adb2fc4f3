add_library(sanitizer_defaults OBJECT defaults.cpp)
target_compile_definitions(sanitizer_defaults PRIVATE
  KERF_SANITIZER_LOG="${PROJECT_BINARY_DIR}/sanitizer.log")
if(NOT KERF_SANITIZE)
  return()
endif()

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "KERF_SANITIZE needs clang; delete ${PROJECT_BINARY_DIR}, and set CXX=clang++")
endif()
# These reach every program that is made of kerf_core, and no plugin: some hold planted faults.
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
# To learn a function's type, this file calls it through another.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/targets/scalar_probe.cpp
  TARGET_DIRECTORY kerf_campaign
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=function SKIP_PRECOMPILE_HEADERS ON)
target_compile_options(kerf_needs INTERFACE -gline-tables-only -UNDEBUG ${sanitizers})
# For a shorter build. Plugins stay as they are, since libFuzzer's path depends on their code.
target_compile_options(kerf_loop PRIVATE -O1)
target_link_options(kerf_needs INTERFACE ${sanitizers})
target_sources(kerf_core INTERFACE $<TARGET_OBJECTS:sanitizer_defaults>)
