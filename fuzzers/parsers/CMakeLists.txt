# kerf_core has a mutator and a crossover for cases, which these programs replace and do without.
add_link_options(LINKER:--wrap=LLVMFuzzerCustomMutator,--wrap=LLVMFuzzerCustomCrossOver)

# The tests run this one briefly, without instrumentation.
add_executable(parser_fuzzer parser_fuzzer.cpp ../main.cpp)
target_link_libraries(parser_fuzzer PRIVATE kerf_commands kerf_core)
# Its time goes into kerf_core.
target_compile_options(parser_fuzzer PRIVATE -O0)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

# run.sh builds the other. Only the readers, and what first handles their results, are compiled
# again, under the sanitizers.
set(patterns
  cli/project_file cli/report
  numeric/dtype numeric/error numeric/float_format numeric/number_text numeric/recycling numeric/spelling
  ops/op ops/fused/binding ops/fused/compile ops/fused/definition ops/fused/draft ops/fused/program
  report/merge report/plots report/render_* report/saved_report
  signature/*
  store/case_file store/dump store/json_text store/known_file store/np? store/safetensors
  store/stored_array store/tensor_json store/text_encoding
  targets/adapter_link targets/c_type targets/parameter_parser targets/pipe_target targets/prototype*
  tensor/*)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
file(GLOB readers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ${patterns})
string(JOIN "|" any_reader ${readers})
list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/src/)

# With Ninja, the path of an object has a "./" in it.
add_executable(sanitized_parser_fuzzer EXCLUDE_FROM_ALL $<TARGET_OBJECTS:sanitized_readers>
  "$<FILTER:$<TARGET_OBJECTS:kerf_core>;$<TARGET_OBJECTS:kerf_commands>,EXCLUDE,\\.dir/(\\./)?(${any_reader})\\.o$>")
add_library(sanitized_readers OBJECT EXCLUDE_FROM_ALL parser_fuzzer.cpp ../main.cpp ${readers})
# An interface passes on what kerf_core needs, and not its objects.
add_library(reader_needs INTERFACE)
target_link_libraries(reader_needs INTERFACE kerf_core TOML::TOML)
target_link_libraries(sanitized_readers PRIVATE reader_needs)
target_link_libraries(sanitized_parser_fuzzer PRIVATE reader_needs)
target_include_directories(sanitized_readers PRIVATE ${PROJECT_BINARY_DIR}/generated)
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
target_compile_options(sanitized_readers PRIVATE -O1 -gline-tables-only -UNDEBUG -D_GLIBCXX_ASSERTIONS
  ${sanitizers} -fsanitize-coverage=inline-8bit-counters,pc-table)
target_link_options(sanitized_parser_fuzzer PRIVATE ${sanitizers})
# Or clang-tidy would check each of these files twice.
set_target_properties(sanitized_readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
