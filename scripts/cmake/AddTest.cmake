# kerf_add_test(NAME [LIBRARY cmake-target [SYMBOL name] | TARGET kerf-target] [KNOWN file]
#               [OPTIONS word...])
# adds a test that runs `kerf fuzz` in the current source folder, and reports to kerf-out/NAME in the
# current build folder. With neither LIBRARY nor TARGET, it searches the targets of kerf.toml.
function(kerf_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LIBRARY;SYMBOL;TARGET;KNOWN" "OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kerf_add_test: unknown arguments '${arg_UNPARSED_ARGUMENTS}'; "
      "put kerf's options after OPTIONS")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "kerf_add_test: ${arg_KEYWORDS_MISSING_VALUES} needs a value")
  elseif(DEFINED arg_LIBRARY AND DEFINED arg_TARGET)
    message(FATAL_ERROR "kerf_add_test: give LIBRARY or TARGET, not both")
  elseif(DEFINED arg_SYMBOL AND NOT DEFINED arg_LIBRARY)
    message(FATAL_ERROR "kerf_add_test: SYMBOL needs the LIBRARY that exports it")
  endif()

  if(DEFINED arg_LIBRARY)
    if(TARGET ${arg_LIBRARY})
      get_target_property(type ${arg_LIBRARY} TYPE)
      if(NOT type MATCHES "^(SHARED|MODULE|UNKNOWN)_LIBRARY$")
        message(FATAL_ERROR "kerf_add_test: kerf cannot load ${arg_LIBRARY}, which is a ${type}; "
          "make it SHARED or MODULE")
      endif()
    endif()
    string(JOIN ":" arg_TARGET $<TARGET_FILE:${arg_LIBRARY}> ${arg_SYMBOL})
  endif()
  if(DEFINED arg_KNOWN)
    list(PREPEND arg_OPTIONS --known ${arg_KNOWN})
  endif()
  add_test(NAME ${name}
    COMMAND kerf::kerf fuzz ${arg_TARGET} --out ${CMAKE_CURRENT_BINARY_DIR}/kerf-out/${name}
      ${arg_OPTIONS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS kerf)
endfunction()
