#include "kernels/cdna4/model/vectors.hpp"
