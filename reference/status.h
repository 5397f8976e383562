/* The path by which installed programs know this header. */
#include "support/status.h"
