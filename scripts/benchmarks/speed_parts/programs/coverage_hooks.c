// What an instrumented plugin needs from its host, for a host that follows no coverage.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the compilers' names.
void __sanitizer_cov_8bit_counters_init(void) {}
void __sanitizer_cov_pcs_init(void) {}
void __sanitizer_cov_trace_pc(void) {}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
