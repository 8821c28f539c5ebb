leapp_test(passes SOURCES copies_test.cpp early_start_test.cpp fold_test.cpp guards_test.cpp plan_memory_test.cpp
                   repeats_test.cpp prune_property_test.cpp prune_test.cpp slim_test.cpp DEPENDS passes)
# Slimming and early starts need a real cubin, and the stand-in driver has one.
target_compile_definitions(passes_test PRIVATE $<TARGET_PROPERTY:stand_in_cuda,INTERFACE_COMPILE_DEFINITIONS>)
add_dependencies(passes_test stand_in_kernels)
