find_package(benchmark REQUIRED)

mcdrop_program(mcdrop-bench SOURCES networks.cpp LIBRARIES mcdrop::compiled benchmark::benchmark_main)
