// A stand-in for libvulkan.so.1. It forwards to the real loader, presents every device as a real
// GPU, and can be made to fail. It declares the little of Vulkan that it needs.
//
//   DRIVER_LOADER  the path of the real loader
//   DRIVER_LOG     a file that gets a line for each instance and each call that compiles
//   DRIVER_FAULT   crash-listing, crash-compiling, hang-compiling or skip-dispatches

#define _POSIX_C_SOURCE 200809L

#include <dlfcn.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { INTEGRATED_GPU = 1 };

// The starts of VkPhysicalDeviceProperties and VkPhysicalDeviceProperties2.
typedef struct {
    uint32_t api_version, driver_version, vendor, device, type;
} Properties;

typedef struct {
    uint32_t structure;
    void *next;
    alignas(8) Properties properties;
} Properties2;

typedef void (*Function)(void);
typedef Function (*LookUp)(void *handle, const char *name);
typedef int32_t (*CreateInstance)(const void *info, const void *allocator, void **instance);
typedef void (*GetProperties)(void *device, Properties *properties);
typedef void (*GetProperties2)(void *device, Properties2 *properties);
typedef int32_t (*CreatePipelines)(void *device, uint64_t cache, uint32_t count, const void *infos,
                                   const void *allocator, uint64_t *pipelines);
typedef void (*Dispatch)(void *commands, uint32_t x, uint32_t y, uint32_t z);

static Function real_device_look_up, real_create_instance, real_properties, real_properties2,
    real_create_pipelines, real_dispatch;

static int has_fault(const char *fault) {
    const char *wanted = getenv("DRIVER_FAULT");
    return wanted && !strcmp(wanted, fault);
}

static void note(const char *line) {
    const char *path = getenv("DRIVER_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log) return;
    fprintf(log, "%s\n", line);
    fclose(log);
}

static void crash(void) {
    const struct rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    abort();
}

static int32_t create_instance(const void *info, const void *allocator, void **instance) {
    note("listing");
    if (has_fault("crash-listing")) crash();
    return ((CreateInstance)real_create_instance)(info, allocator, instance);
}

static void get_properties(void *device, Properties *properties) {
    ((GetProperties)real_properties)(device, properties);
    properties->type = INTEGRATED_GPU;
}

static void get_properties2(void *device, Properties2 *properties) {
    ((GetProperties2)real_properties2)(device, properties);
    properties->properties.type = INTEGRATED_GPU;
}

static int32_t create_pipelines(void *device, uint64_t cache, uint32_t count, const void *infos,
                                const void *allocator, uint64_t *pipelines) {
    note("compiling");
    if (has_fault("crash-compiling")) crash();
    while (has_fault("hang-compiling")) pause();
    return ((CreatePipelines)real_create_pipelines)(device, cache, count, infos, allocator,
                                                    pipelines);
}

static void dispatch(void *commands, uint32_t x, uint32_t y, uint32_t z) {
    if (!has_fault("skip-dispatches")) ((Dispatch)real_dispatch)(commands, x, y, z);
}

static Function device_look_up(void *device, const char *name);

// The stand-in for a function, if there is one, and else the function.
static Function replace(const char *name, Function real) {
    const struct {
        const char *name;
        Function *real;
        Function own;
    } replaced[] = {
        {"vkGetDeviceProcAddr", &real_device_look_up, (Function)device_look_up},
        {"vkCreateInstance", &real_create_instance, (Function)create_instance},
        {"vkGetPhysicalDeviceProperties", &real_properties, (Function)get_properties},
        {"vkGetPhysicalDeviceProperties2", &real_properties2, (Function)get_properties2},
        {"vkCreateComputePipelines", &real_create_pipelines, (Function)create_pipelines},
        {"vkCmdDispatch", &real_dispatch, (Function)dispatch},
    };
    for (size_t index = 0; real && index < sizeof replaced / sizeof *replaced; index++) {
        if (strcmp(name, replaced[index].name)) continue;
        *replaced[index].real = real;
        return replaced[index].own;
    }
    return real;
}

static Function device_look_up(void *device, const char *name) {
    return replace(name, ((LookUp)real_device_look_up)(device, name));
}

Function vkGetInstanceProcAddr(void *instance, const char *name) {
    void *loader = dlopen(getenv("DRIVER_LOADER"), RTLD_NOW | RTLD_LOCAL);
    if (!loader) return NULL;
    const union {
        void *symbol;
        LookUp look_up;
    } real = {dlsym(loader, "vkGetInstanceProcAddr")};
    return replace(name, real.look_up(instance, name));
}
