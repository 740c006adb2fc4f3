# kerf_add_plugin(NAME [COVERAGE] SOURCES file...) builds plugins/NAME.so against the public header.
# COVERAGE instruments it, so that the libFuzzer engine follows its branches.
function(kerf_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COVERAGE" "" "SOURCES")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_SOURCES)
    message(FATAL_ERROR "kerf_add_plugin: write kerf_add_plugin(${name} [COVERAGE] SOURCES file...)")
  endif()
  add_library(${name} MODULE ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE kerf::header)
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden)
  if(arg_COVERAGE)
    foreach(language C CXX)
      target_compile_options(${name} PRIVATE
        $<$<COMPILE_LANG_AND_ID:${language},Clang>:-fsanitize-coverage=inline-8bit-counters,pc-table>
        $<$<COMPILE_LANG_AND_ID:${language},GNU>:-fsanitize-coverage=trace-pc>)
    endforeach()
  endif()
endfunction()
