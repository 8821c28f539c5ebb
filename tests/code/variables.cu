__device__ int unused = 7;
__device__ int counter;
__device__ int pointee;
__device__ int* pointer = &pointee;

extern "C" __global__ void count() { ++counter; }
