# Most of a build goes into parsing the same headers and instantiating the same templates.

# kerf_precompile(TARGET [HEADER...]) has the standard headers and these parsed once for the target.
# A compiler cache would miss on every file for it.
function(kerf_precompile target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${target} PRIVATE
      ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/standard_headers.h ${ARGN})
  endif()
endfunction()

# kerf_inline_little(TARGET) saves a fifth of the compile time of code whose own speed matters little.
function(kerf_inline_little target)
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -inline-threshold=25 -mllvm -inlinehint-threshold=75>")
endfunction()

# kerf_compile_together(TARGET GROUP SOURCE...) compiles these as one file, so their private names
# have to differ.
function(kerf_compile_together target group)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KERF_UNITY} UNITY_BUILD_MODE GROUP)
  string(MAKE_C_IDENTIFIER ${group} group)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
endfunction()
