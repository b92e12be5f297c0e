/* Prints what NVIDIA's header says for each constant of Layout.java. */
#include <nvml.h>
#include <stddef.h>
#include <stdio.h>

#define SAY(name, value) printf(#name "=%zu\n", (size_t)(value))

int main(void) {
  SAY(PROCESS_V1_SIZE, sizeof(nvmlProcessInfo_v1_t));
  SAY(PROCESS_SIZE, sizeof(nvmlProcessInfo_t));
  SAY(PROCESS_DETAIL_SIZE, sizeof(nvmlProcessDetail_v1_t));
  SAY(PROCESS_PID, offsetof(nvmlProcessInfo_t, pid));
  SAY(PROCESS_MEMORY, offsetof(nvmlProcessInfo_t, usedGpuMemory));
  SAY(PROCESS_GPU_INSTANCE, offsetof(nvmlProcessInfo_t, gpuInstanceId));
  SAY(PROCESS_COMPUTE_INSTANCE, offsetof(nvmlProcessInfo_t, computeInstanceId));
  SAY(SAMPLE_SIZE, sizeof(nvmlProcessUtilizationSample_t));
  SAY(SAMPLE_PID, offsetof(nvmlProcessUtilizationSample_t, pid));
  SAY(SAMPLE_TIME, offsetof(nvmlProcessUtilizationSample_t, timeStamp));
  SAY(SAMPLE_SM, offsetof(nvmlProcessUtilizationSample_t, smUtil));
  SAY(SAMPLE_MEMORY, offsetof(nvmlProcessUtilizationSample_t, memUtil));
  SAY(SAMPLE_ENCODER, offsetof(nvmlProcessUtilizationSample_t, encUtil));
  SAY(SAMPLE_DECODER, offsetof(nvmlProcessUtilizationSample_t, decUtil));
  SAY(MEMORY_V1_TOTAL, offsetof(nvmlMemory_t, total));
  SAY(MEMORY_V1_USED, offsetof(nvmlMemory_t, used));
  SAY(MEMORY_VERSION, nvmlMemory_v2);
  SAY(MEMORY_TOTAL, offsetof(nvmlMemory_v2_t, total));
  SAY(MEMORY_USED, offsetof(nvmlMemory_v2_t, used));
  SAY(PCI_DOMAIN, offsetof(nvmlPciInfo_t, domain));
  SAY(PCI_BUS, offsetof(nvmlPciInfo_t, bus));
  SAY(PCI_DEVICE, offsetof(nvmlPciInfo_t, device));
  SAY(ATTRIBUTES_COMPUTE_SLICES, offsetof(nvmlDeviceAttributes_t, computeInstanceSliceCount));
  SAY(MAX_NVLINKS, NVML_NVLINK_MAX_LINKS);
  SAY(SLOWDOWN_THRESHOLD, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
  SAY(UNCORRECTED_ERRORS, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
  SAY(VOLATILE_COUNTER, NVML_VOLATILE_ECC);
  SAY(RATES_GPU, offsetof(nvmlUtilization_t, gpu));
  SAY(RATES_MEMORY, offsetof(nvmlUtilization_t, memory));
  SAY(FIELD_SIZE, sizeof(nvmlFieldValue_t));
  SAY(FIELD_RETURN, offsetof(nvmlFieldValue_t, nvmlReturn));
  SAY(FIELD_VALUE, offsetof(nvmlFieldValue_t, value));
  SAY(RECOVERY_ACTION, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
  SAY(FABRIC_VERSION_2, nvmlGpuFabricInfo_v2);
  SAY(FABRIC_VERSION_3, nvmlGpuFabricInfo_v3);
  SAY(FABRIC_STATUS, offsetof(nvmlGpuFabricInfo_v3_t, status));
  SAY(FABRIC_STATE, offsetof(nvmlGpuFabricInfo_v3_t, state));
  SAY(FABRIC_SUMMARY, offsetof(nvmlGpuFabricInfo_v3_t, healthSummary));
  SAY(FABRIC_UNHEALTHY, NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY);
  SAY(LINK_TO_SWITCH, NVML_NVLINK_DEVICE_TYPE_SWITCH);
}
