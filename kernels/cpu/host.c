#include "kernels/cpu/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "support/sizes.h"

#define CPU_0 "/sys/devices/system/cpu/cpu0/"

enum { ASSUMED_CACHE_BYTES = 32 << 20 };

/* What follows `key` and its separator on the first line that starts with it. Else leaves `value`.
 */
static void read_field(const char *path, const char *key, char *value, size_t size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        const char *rest = line + strlen(key);
        rest += strspn(rest, " \t:");
        int length = (int)strcspn(rest, "\n");
        while (length > 0 && rest[length - 1] == ' ')
            length--;
        if (length > 0)
            (void)snprintf(value, size, "%.*s", length, rest);
        break;
    }
    (void)fclose(file);
}

static int64_t read_number(const char *path, const char *key) {
    char text[32] = "";
    read_field(path, key, text, sizeof text);
    return strtoll(text, NULL, 10);
}

static int64_t last_cache_bytes(void) {
    int64_t kilobytes = 0;
    for (int index = 0; index < 8; index++) {
        char path[96];
        (void)snprintf(path, sizeof path, CPU_0 "cache/index%d/size", index);
        kilobytes = fp4_max(kilobytes, read_number(path, ""));
    }
    return kilobytes > 0 ? kilobytes * 1024 : ASSUMED_CACHE_BYTES;
}

void fp4_cpu_describe(fp4_device *device) {
    struct utsname system;
    (void)snprintf(device->name, sizeof device->name, "%s CPU",
                   uname(&system) == 0 ? system.machine : "unknown");
    read_field("/proc/cpuinfo", "model name", device->name, sizeof device->name);
#ifdef __clang__
    (void)snprintf(device->compiler, sizeof device->compiler, "clang %d.%d.%d", __clang_major__,
                   __clang_minor__, __clang_patchlevel__);
#else
    (void)snprintf(device->compiler, sizeof device->compiler, "gcc %d.%d.%d", __GNUC__,
                   __GNUC_MINOR__, __GNUC_PATCHLEVEL__);
#endif
    device->clock_mhz = (int)(read_number(CPU_0 "cpufreq/cpuinfo_max_freq", "") / 1000);
    device->cache_bytes = last_cache_bytes();
}
