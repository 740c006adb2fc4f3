# Run with -DSKIPS=file: prints the skips that conftest.py noted there.
if(EXISTS ${SKIPS})
  file(READ ${SKIPS} lines)
  message("\nSkipped within test files:\n${lines}")
endif()
