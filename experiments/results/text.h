#include "reference/text/text.h"
