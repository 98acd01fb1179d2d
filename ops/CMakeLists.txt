tenon_add_part(ops . support basic flow)
tenon_add_part(ops_nn nn)
tenon_add_part(rewrites rewrites)
