/* Status codes, and the one-line message that goes with a failure. */
#ifndef FP4_SUPPORT_STATUS_H
#define FP4_SUPPORT_STATUS_H

#ifdef __cplusplus
#define FP4_BEGIN_C extern "C" {
#define FP4_END_C }
#else
#define FP4_BEGIN_C
#define FP4_END_C
#endif

#define FP4_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Returns from the calling function with the status of `call`, unless that is FP4_OK. */
#define FP4_TRY(call)                                                                              \
    do {                                                                                           \
        fp4_status fp4_tried = (call);                                                             \
        if (fp4_tried != FP4_OK)                                                                   \
            return fp4_tried;                                                                      \
    } while (0)

FP4_BEGIN_C

typedef enum fp4_status {
    FP4_OK = 0,
    FP4_INVALID,     /* a bad argument or bad input */
    FP4_UNSUPPORTED, /* valid, but this variant, build or machine does not serve it */
    FP4_NO_MEMORY,   /* on the host or the device */
    FP4_IO_ERROR,
    FP4_DEVICE_ERROR /* the device may be unusable until the process restarts */
} fp4_status;

/* Every function that takes an fp4_error accepts NULL, and writes it only when it fails. */
typedef struct fp4_error {
    char text[512];
} fp4_error;

/* Writes the message, with control characters replaced so that it stays one line, and returns
 * `status`. The arguments may include error->text itself, to add context to a message. */
fp4_status fp4_fail(fp4_error *error, fp4_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

FP4_END_C
#endif
