#include "reference/text/csv.h"
