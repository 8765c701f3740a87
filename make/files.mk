# Limits on memory can be tested only without the sanitizer.
TEST_AIDS += $(BUILD)/pinna

# libnetcdf is not linked, but loaded by this name when a SOFA file is opened.
NETCDF_SONAME := $(shell readelf -d "$$($(CC) -print-file-name=libnetcdf.so)" 2>/dev/null | grep -o 'libnetcdf\.so[.0-9]*')
BASE_FLAGS    += -DNETCDF_SONAME='"$(NETCDF_SONAME)"'
