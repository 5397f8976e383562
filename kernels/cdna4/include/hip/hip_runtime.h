#include "kernels/cdna4/model/runtime.hpp"
