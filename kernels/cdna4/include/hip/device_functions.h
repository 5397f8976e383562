#include "kernels/cdna4/model/device_functions.hpp"
