"""The tests that kerf is compared with. They run in an interpreter with torch and Hypothesis."""
