/* Prints the entries of a tuning table, a field to a line. */
#include <fp4lab.h>

int main(int argc, char **argv) {
    fp4_tuning table = {NULL, 0, 0};
    fp4_error error = {"usage: tuning TABLE"};
    if (argc != 2 || fp4_tuning_read(argv[1], &table, &error) != FP4_OK) {
        puts(error.text);
        return 1;
    }
    for (const fp4_tuned *entry = table.items; entry < table.items + table.count; entry++)
        printf("%s\n%s\n%ld\n%ld\n%ld\n%ld\n%s\n%s\n", entry->device, entry->variant,
               (long)entry->shape.m, (long)entry->shape.n, (long)entry->shape.k,
               (long)entry->shape.l, entry->config, entry->measured);
    fp4_tuning_free(&table);
    return 0;
}
