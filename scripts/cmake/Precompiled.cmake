# kerf_precompile(TARGET [HEADER...]) has the standard headers and these parsed once for the target,
# which saves a third of the build. A compiler cache would miss on every file for it.
function(kerf_precompile target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${target} PRIVATE
      ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/standard_headers.h ${ARGN})
  endif()
endfunction()
