#include "reference/grow.h"
