find_package(benchmark REQUIRED)
rlverif_add_program(bench_cluster SOURCES cluster.cpp LIBRARIES rlverif::io benchmark::benchmark)
rlverif_add_program(bench_risk SOURCES risk.cpp LIBRARIES rlverif::io benchmark::benchmark)
rlverif_add_program(bench_kernels SOURCES kernels.cpp LIBRARIES rlverif::rlverif benchmark::benchmark)
