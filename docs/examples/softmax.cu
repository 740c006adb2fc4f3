// A plugin round a CUDA kernel. See docs/plugins.md.
// kerf forks after loading a plugin, and a CUDA context does not survive a fork, so nothing here
// calls CUDA before the first case.
#include <cuda_runtime.h>
#include <kerf/plugin.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffff;

// One warp for each row.
__global__ void softmax_rows(const float* x, float* y, int64_t cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float largest = -INFINITY;
  for (int64_t j = threadIdx.x; j < cols; j += kWarp) largest = fmaxf(largest, x[j]);
  for (int step = kWarp / 2; step > 0; step /= 2) {
    largest = fmaxf(largest, __shfl_xor_sync(kAllLanes, largest, step));
  }
  float sum = 0;
  for (int64_t j = threadIdx.x; j < cols; j += kWarp) sum += expf(x[j] - largest);
  for (int step = kWarp / 2; step > 0; step /= 2) sum += __shfl_xor_sync(kAllLanes, sum, step);
  for (int64_t j = threadIdx.x; j < cols; j += kWarp) y[j] = expf(x[j] - largest) / sum;
}

// Most errors leave the context unusable. kerf reports the crash, and goes on in a new process.
void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::abort();
}

// Kept from call to call, since allocating costs more than a small kernel.
class DeviceBuffer {
 public:
  float* upload(const void* host, size_t bytes) {
    if (bytes > capacity_) {
      check(cudaFree(data_));
      check(cudaMalloc(&data_, bytes));
      capacity_ = bytes;
    }
    check(cudaMemcpy(data_, host, bytes, cudaMemcpyHostToDevice));
    return data_;
  }

 private:
  float* data_ = nullptr;
  size_t capacity_ = 0;
};

KerfStatus softmax(KerfCall* call) {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    call->message = "there is no CUDA device";
    return KERF_UNSUPPORTED;
  }
  const DLTensor& x = call->inputs[0];
  const DLTensor& y = call->outputs[0];
  const size_t bytes = kerf_num_elements(&x) * sizeof(float);
  if (bytes == 0) return KERF_OK;

  static DeviceBuffer input, output;
  const float* device_x = input.upload(x.data, bytes);
  // The output goes up too: kerf has filled it with a pattern that shows unwritten elements.
  float* device_y = output.upload(y.data, bytes);
  softmax_rows<<<static_cast<unsigned>(x.shape[0]), kWarp>>>(device_x, device_y, x.shape[1]);
  check(cudaGetLastError());
  check(cudaMemcpy(y.data, device_y, bytes, cudaMemcpyDeviceToHost));
  return KERF_OK;
}

const KerfKernel kKernels[] = {{"softmax", "softmax", "f32", softmax}};

}  // namespace

KERF_DEFINE_PLUGIN("cuda-example", "1.0", kKernels)
