foreach(name oracle_cases bound_record)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE kerf_core)
  # Its time goes into kerf_core.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
endforeach()

# sharp.py links this with the kernels that it has mutated.
add_library(mutant_plugin OBJECT mutant_plugin.cpp)
target_include_directories(mutant_plugin PRIVATE ${PROJECT_SOURCE_DIR}/reference)
target_link_libraries(mutant_plugin PRIVATE kerf_header)
set_target_properties(mutant_plugin PROPERTIES POSITION_INDEPENDENT_CODE ON)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/benchmarks/mutant_inputs.txt CONTENT
  "$<TARGET_OBJECTS:mutant_plugin>\n$<TARGET_PROPERTY:reference_kernels,INCLUDE_DIRECTORIES>\n")
