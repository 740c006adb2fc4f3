# The target kerf_libfuzzer: the system's libFuzzer, with the hooks that src/run/coverage.cpp defines
# renamed out of their way.
set(runtime ${PROJECT_BINARY_DIR}/libkerf_fuzzer_runtime.a)
set(renames "")
foreach(hook 8bit_counters_init trace_pc trace_pc_guard trace_pc_guard_init
    trace_cmp1 trace_cmp2 trace_cmp4 trace_cmp8 trace_switch
    trace_const_cmp1 trace_const_cmp2 trace_const_cmp4 trace_const_cmp8)
  list(APPEND renames --redefine-sym __sanitizer_cov_${hook}=libfuzzer_${hook})
endforeach()
add_custom_command(OUTPUT ${runtime}
  COMMAND ${CMAKE_OBJCOPY} ${renames} ${LibFuzzer_LIBRARY} ${runtime}
  DEPENDS ${LibFuzzer_LIBRARY}
  COMMENT "Preparing libFuzzer"
  VERBATIM)
add_custom_target(kerf_fuzzer_runtime DEPENDS ${runtime})

add_library(kerf_libfuzzer INTERFACE)
add_dependencies(kerf_libfuzzer kerf_fuzzer_runtime)
target_link_libraries(kerf_libfuzzer INTERFACE ${runtime} Threads::Threads ${CMAKE_DL_LIBS})
# An instrumented plugin finds its hooks in the program that loads it.
target_link_options(kerf_libfuzzer INTERFACE
  LINKER:--dynamic-list=${CMAKE_CURRENT_LIST_DIR}/coverage-hooks.list)
