/* Loads Python once it is running, as R's reticulate does: late_python LIBPYTHON SOURCE */

#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    void *python = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!python) {
        fprintf(stderr, "cannot load Python: %s\n", dlerror());
        return 2;
    }
    int (*run)(int, char **) = (int (*)(int, char **))dlsym(python, "Py_BytesMain");
    return run(3, (char *[]){arguments[0], "-c", arguments[2], NULL});
}
