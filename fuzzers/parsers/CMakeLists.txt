# kerf_core has a mutator and a crossover for cases, which these programs replace and do without.
add_link_options(LINKER:--wrap=LLVMFuzzerCustomMutator,--wrap=LLVMFuzzerCustomCrossOver)

# The tests run this one briefly, without instrumentation.
add_executable(parser_fuzzer parser_fuzzer.cpp ../main.cpp)
target_link_libraries(parser_fuzzer PRIVATE kerf_core)
# Its time goes into kerf_core.
target_compile_options(parser_fuzzer PRIVATE -O0)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

# run.sh builds the other, for which all but the oracles is compiled again under the sanitizers.
set(readers)
foreach(part loop campaign documents)
  get_target_property(sources kerf_${part} SOURCES)
  list(APPEND readers ${sources})
endforeach()
add_executable(sanitized_parser_fuzzer EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:sanitized_readers> $<TARGET_OBJECTS:kerf_oracles> $<TARGET_OBJECTS:kerf_simd>)
add_library(sanitized_readers OBJECT EXCLUDE_FROM_ALL parser_fuzzer.cpp ../main.cpp ${readers})
target_link_libraries(sanitized_readers PRIVATE kerf_needs TOML::TOML)
target_link_libraries(sanitized_parser_fuzzer PRIVATE kerf_needs)
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
target_compile_options(sanitized_readers PRIVATE -O1 -gline-tables-only -UNDEBUG -D_GLIBCXX_ASSERTIONS
  ${sanitizers} -fsanitize-coverage=inline-8bit-counters,pc-table)
target_link_options(sanitized_parser_fuzzer PRIVATE ${sanitizers})
# Or clang-tidy would check each of these files twice.
set_target_properties(sanitized_readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
