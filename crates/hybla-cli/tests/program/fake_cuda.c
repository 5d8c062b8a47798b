/* The calls that Hybla makes while it looks for a GPU. The test defines the upper-case names. */

#include <stddef.h>
#include <string.h>

enum { COMPUTE_CAPABILITY_MAJOR = 75, MAJOR_VERSION = 0 };

int cuInit(unsigned flags) { return INIT_STATUS; }

int cuDriverGetVersion(int *version) {
    *version = DRIVER_VERSION;
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = DEVICE_COUNT;
    return 0;
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int capacity, int device) {
    strncpy(name, "Fake GPU", capacity);
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) {
    *bytes = (size_t)3 << 30;
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == COMPUTE_CAPABILITY_MAJOR ? CAPABILITY : 1;
    return 0;
}

int cublasGetProperty(int property, int *value) {
    *value = property == MAJOR_VERSION ? CUBLAS_VERSION : 4;
    return 0;
}
