find_package(benchmark REQUIRED)

mcdrop_program(mcdrop-bench SOURCES networks.cpp LIBRARIES mcdrop::mcdrop benchmark::benchmark_main)
