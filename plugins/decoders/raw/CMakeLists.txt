tenon_add_plugin(raw SOURCES raw.cpp)
