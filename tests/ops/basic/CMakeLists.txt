tenon_add_test(decompositions
  SOURCES decompositions.cpp
  LIBRARIES tenon_graph tenon_ops tenon_ops_nn tenon_rewrites)
