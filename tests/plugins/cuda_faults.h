/* The values of the parameter `fault` in cuda_faults.cu. */
#ifndef FP4_TESTS_PLUGINS_CUDA_FAULTS_H
#define FP4_TESTS_PLUGINS_CUDA_FAULTS_H

enum {
    CUDA_OVERREAD,
    CUDA_OVERWRITE,
    CUDA_HANG,
    CUDA_RACE,
    CUDA_GREEDY,
    CUDA_SIDE_STREAM,
    CUDA_NO_FAULT
};

#endif
