set(entry_sources op_fuzzer.cpp subject.cpp)

if(KERF_DEVELOPMENT)
  # One program serves every op, under a link for each, so that a new op costs no link time here.
  add_executable(op_fuzzer ${entry_sources} main.cpp)
  target_link_libraries(op_fuzzer PRIVATE kerf_core)
  add_dependencies(op_fuzzer kerf)
  add_custom_command(TARGET op_fuzzer POST_BUILD
    COMMAND ${CMAKE_COMMAND} -DKERF=$<TARGET_FILE:kerf> -DFUZZER=$<TARGET_FILE:op_fuzzer>
      -P ${CMAKE_CURRENT_SOURCE_DIR}/link_ops.cmake
    VERBATIM)
  add_subdirectory(parsers)
endif()

if(KERF_FUZZING_ENGINE)
  include(engine.cmake)
endif()
