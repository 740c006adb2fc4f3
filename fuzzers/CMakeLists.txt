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
endif()

if(KERF_FUZZING_ENGINE)
  include(engine.cmake)
endif()

if(KERF_DEVELOPMENT AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # Only the readers are built, since kerf_core has coverage hooks of its own.
  set(readers store/dump store/files store/npy store/npz store/safetensors store/stored_array
    tensor/layout tensor/tensor numeric/dtype numeric/error numeric/float_format numeric/number_text)
  list(TRANSFORM readers REPLACE ".+" "../src/\\0.cpp")
  add_executable(dump_fuzzer EXCLUDE_FROM_ALL dump_fuzzer.cpp ${readers})
  target_include_directories(dump_fuzzer PRIVATE ../src)
  target_link_libraries(dump_fuzzer PRIVATE Zip::Zip fmt::fmt nlohmann_json::nlohmann_json)
  target_compile_options(dump_fuzzer PRIVATE -O1 -fsanitize=fuzzer,address,undefined)
  target_link_options(dump_fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
endif()
