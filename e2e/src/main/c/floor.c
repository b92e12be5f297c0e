/*
 * The least that a poll can cost: the agent's NVML calls, and two /proc reads for each process.
 *
 *   floor POLLS PAUSE_MS      prints CPU microseconds per poll, and the processes seen in each
 */
#include <fcntl.h>
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { ROOM = 1024 };

static int read_proc(unsigned pid, const char *file) {
  char text[4096];
  snprintf(text, sizeof text, "/proc/%u/%s", pid, file);
  int fd = open(text, O_RDONLY);
  ssize_t length = read(fd, text, sizeof text);
  close(fd);
  return length > 0;
}

static int poll_gpu(nvmlDevice_t gpu) {
  static nvmlProcessInfo_t processes[ROOM];
  static nvmlProcessUtilizationSample_t samples[ROOM];
  nvmlMemory_v2_t memory = {.version = nvmlMemory_v2};
  nvmlUtilization_t rates;
  unsigned count, a, b;
  int seen = 0;
  nvmlDeviceGetMigMode(gpu, &a, &b);
  count = ROOM, nvmlDeviceGetProcessUtilization(gpu, samples, &count, 0);
  count = ROOM, nvmlDeviceGetMPSComputeRunningProcesses_v3(gpu, &count, processes);
  count = ROOM, nvmlDeviceGetGraphicsRunningProcesses_v3(gpu, &count, processes);
  count = ROOM, nvmlDeviceGetComputeRunningProcesses_v3(gpu, &count, processes);
  for (unsigned i = 0; i < count; i++) {
    seen += read_proc(processes[i].pid, "stat") & read_proc(processes[i].pid, "cgroup");
  }
  nvmlDeviceGetUtilizationRates(gpu, &rates);
  nvmlDeviceGetEncoderUtilization(gpu, &a, &b);
  nvmlDeviceGetDecoderUtilization(gpu, &a, &b);
  nvmlDeviceGetMemoryInfo_v2(gpu, &memory);
  nvmlDeviceGetTemperature(gpu, NVML_TEMPERATURE_GPU, &a);
  nvmlDeviceGetPowerUsage(gpu, &a);
  nvmlDeviceGetFieldValues(gpu, 1, &(nvmlFieldValue_t){.fieldId = NVML_FI_DEV_GET_GPU_RECOVERY_ACTION});
  nvmlDeviceGetTotalEnergyConsumption(gpu, &(unsigned long long){0});
  return seen;
}

static double cpu_microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char **argv) {
  if (argc != 3 || nvmlInit_v2() != NVML_SUCCESS) return 2;
  int polls = atoi(argv[1]), seen = 0;
  double start = cpu_microseconds();
  for (int poll = 0; poll < polls; poll++) {
    unsigned count;
    nvmlDevice_t gpu;
    nvmlDeviceGetCount_v2(&count);
    for (unsigned i = 0; i < count && nvmlDeviceGetHandleByIndex_v2(i, &gpu) == NVML_SUCCESS; i++) seen += poll_gpu(gpu);
    usleep(atoi(argv[2]) * 1000);
  }
  printf("%.0f %d\n", (cpu_microseconds() - start) / polls, seen / polls);
  return nvmlShutdown();
}
