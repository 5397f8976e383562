#include "experiments/tensors/names.h"

#include <string.h>
#include <sys/stat.h>

int fp4_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

int fp4_is_file(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && !S_ISDIR(about.st_mode);
}

int fp4_is_directory(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

int fp4_has_magic(fp4_mapping file, const char *magic) {
    return (size_t)file.size >= strlen(magic) && memcmp(file.bytes, magic, strlen(magic)) == 0;
}

fp4_status fp4_refuse_archive(fp4_mapping file, fp4_error *error) {
    static const char old_torch[] = "\x80\x02\x8a\x0a\x6c\xfc";
    if (file.size == 0)
        return fp4_fail(error, FP4_INVALID, "it is empty");
    if (fp4_has_magic(file, "version https://git-lfs"))
        return fp4_fail(error, FP4_INVALID, "it is a Git LFS pointer; run 'git lfs pull'");
    /* A safetensors header of 0x04034B50 bytes also starts with "PK\3\4", but its JSON follows. */
    if ((fp4_has_magic(file, "PK\3\4") && (file.size < 9 || file.bytes[8] != '{')) ||
        fp4_has_magic(file, old_torch))
        return fp4_fail(error, FP4_INVALID,
                        "it is an .npz or .pt archive; save the tensor with numpy.save or "
                        "safetensors.torch.save_file");
    return FP4_OK;
}
