/*
 * A stand-in for libnvidia-ml.so.1, compiled against NVIDIA's header so that its structs are theirs.
 * It plays the file fake-nvml.state beside it, which FakeDriver.java writes:
 *
 *   driver VERSION
 *   init CODE                 nvmlInit fails so
 *   hang                      process lists block until this line goes
 *   slow MILLISECONDS         each list of compute processes takes so long
 *   gpu UUID MINOR TOTAL_MIB USED_MIB UTIL COPY CELSIUS WATTS NAME
 *   mig GPU UUID GI CI MIB [SLICES]
 *   vitals GPU LINKS WIDTH MANAGED LIMIT_WATTS SLOWDOWN ECC RETIRING REMAPPING REMAP_FAILED
 *   fault GPU CODE            that GPU's process lists fail so
 *   recovery GPU ACTION       its recovery action; -1 for a driver that has none
 *   figures GPU CODE          its temperature and power fail so
 *   fabric GPU STATE STATUS SUMMARY      a negative summary is a driver without version 3
 *   switched GPU              its NVLinks end at a switch
 *   process GPU C|G|M PID MIB GI CI SM COPY ENC DEC      (-1: not known)
 *   holders GPU               so does each process whose descriptor 3 is a file named by its UUID
 *
 * Like the driver, it sees holders only in its caller's PID namespace, and refuses to start once the
 * driver is not the one that it was loaded with. -DEARLY_R535 and -DBEFORE_R460 give those drivers'
 * symbols and entry sizes.
 */
#define _GNU_SOURCE
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MAX_GPUS = 16, MAX_MIG = 7, MAX_PROCESSES = 20000, RESERVED_MIB = 512 };
#define MIB(n) ((n) < 0 ? ~0ULL : (unsigned long long)(n) << 20)

struct process { int gpu; char type; int pid, mib, gi, ci, sm, copy, enc, dec; };

struct vitals { int links, width, managed, limit, slowdown, ecc, retiring, remapping, remap_failed; };

struct nvmlDevice_st {
  char uuid[96], name[96];
  int index, minor, total, used, util, copy, celsius, watts, fault, holders, gi, ci, migs, slices;
  int recovery, figures, fabric, fabric_status, fabric_summary, switched;
  struct vitals vitals;
};

static struct nvmlDevice_st gpus[MAX_GPUS], migs[MAX_GPUS][MAX_MIG];
static struct process processes[MAX_PROCESSES];
static int gpu_count, process_count, init_code, hang, slow, initialized;
static char driver[80], loaded_with[80];

static void parse(const char *line) {
  struct nvmlDevice_st d = {.index = gpu_count, .slices = 1, .vitals = {12, 16, 1, 400, 89}};
  struct vitals v;
  struct process p;
  int gpu, code;
  if (sscanf(line, "gpu %95s %d %d %d %d %d %d %d %95[^\n]", d.uuid, &d.minor, &d.total, &d.used,
             &d.util, &d.copy, &d.celsius, &d.watts, d.name) == 9) {
    gpus[gpu_count++] = d;
  } else if (sscanf(line, "mig %d %95s %d %d %d %d", &gpu, d.uuid, &d.gi, &d.ci, &d.total, &d.slices) >= 5) {
    migs[gpu][gpus[gpu].migs++] = d;
  } else if (sscanf(line, "process %d %c %d %d %d %d %d %d %d %d", &p.gpu, &p.type, &p.pid, &p.mib,
                    &p.gi, &p.ci, &p.sm, &p.copy, &p.enc, &p.dec) == 10) {
    processes[process_count++] = p;
  } else if (sscanf(line, "vitals %d %d %d %d %d %d %d %d %d %d", &gpu, &v.links, &v.width, &v.managed, &v.limit,
                    &v.slowdown, &v.ecc, &v.retiring, &v.remapping, &v.remap_failed) == 10) {
    gpus[gpu].vitals = v;
  } else if (sscanf(line, "fault %d %d", &gpu, &code) == 2) {
    gpus[gpu].fault = code;
  } else if (sscanf(line, "recovery %d %d", &gpu, &code) == 2) {
    gpus[gpu].recovery = code;
  } else if (sscanf(line, "figures %d %d", &gpu, &code) == 2) {
    gpus[gpu].figures = code;
  } else if (sscanf(line, "fabric %d %d %d %d", &gpu, &code, &d.fabric_status, &d.fabric_summary) == 4) {
    gpus[gpu].fabric = code;
    gpus[gpu].fabric_status = d.fabric_status;
    gpus[gpu].fabric_summary = d.fabric_summary;
  } else if (sscanf(line, "switched %d", &gpu) == 1) {
    gpus[gpu].switched = 1;
  } else if (sscanf(line, "holders %d", &gpu) == 1) {
    gpus[gpu].holders = 1;
    gpus[gpu].used = 0; /* Memory with no process would look like a hidden one. */
  } else if (strcmp(line, "hang\n") == 0) {
    hang = 1;
  } else if (sscanf(line, "slow %d", &code) == 1) {
    slow = code;
  } else if (sscanf(line, "init %d", &init_code) != 1 && sscanf(line, "driver %79s", driver) != 1) {
    fprintf(stderr, "fake NVML: bad line: %s", line);
    abort();
  }
}

static void reload(void) {
  static char path[PATH_MAX];
  static struct stat seen;
  struct stat now;
  char line[512];
  if (!*path) {
    Dl_info self;
    dladdr((void *)reload, &self);
    snprintf(path, sizeof path, "%.*s/fake-nvml.state",
             (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
  }
  if (stat(path, &now) != 0) {
    init_code = NVML_ERROR_DRIVER_NOT_LOADED;
    return;
  }
  if (now.st_ino == seen.st_ino && memcmp(&now.st_ctim, &seen.st_ctim, sizeof now.st_ctim) == 0) return;
  seen = now;
  FILE *file = fopen(path, "r");
  gpu_count = process_count = init_code = hang = slow = 0;
  while (fgets(line, sizeof line, file)) parse(line);
  fclose(file);
}

#define READY if (!initialized) return NVML_ERROR_UNINITIALIZED
#define GIVE(statement) { READY; statement; return NVML_SUCCESS; }

static nvmlReturn_t text(char *out, unsigned size, const char *value) {
  READY;
  return (unsigned)snprintf(out, size, "%s", value) < size ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

/* For the benchmark of memory: NVIDIA's own library is started beside this one, and asked about its GPU. */
static void start_real(const char *file) {
  void *real = dlopen(file, RTLD_LAZY);
  nvmlDevice_t gpu;
  nvmlMemory_t memory;
  unsigned count = 0;
#define REAL(name) ((__typeof__(name) *)dlsym(real, #name))
  if (!real || REAL(nvmlInit_v2)() || REAL(nvmlDeviceGetHandleByIndex_v2)(0, &gpu) || REAL(nvmlDeviceGetMemoryInfo)(gpu, &memory) ||
      REAL(nvmlDeviceGetComputeRunningProcesses_v3)(gpu, &count, NULL)) {
    fprintf(stderr, "fake NVML: cannot start %s\n", file);
    abort();
  }
}

nvmlReturn_t nvmlInit_v2(void) {
  if (getenv("REAL_NVML")) start_real(getenv("REAL_NVML"));
  reload();
  if (init_code) return init_code;
  if (!*loaded_with) strcpy(loaded_with, driver);
  if (strcmp(loaded_with, driver) != 0) return NVML_ERROR_LIB_RM_VERSION_MISMATCH;
  initialized++;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) GIVE(initialized--)

/* Unloading without a shutdown would leave a real driver held. */
__attribute__((destructor)) static void unloaded(void) {
  if (initialized) fprintf(stderr, "fake NVML: unloaded while initialized\n");
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
  READY;
  reload();
  *count = gpu_count;
  return init_code;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
  if (index >= (unsigned)gpu_count) return NVML_ERROR_INVALID_ARGUMENT;
  GIVE(*device = &gpus[index])
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *out, unsigned size) { return text(out, size, driver); }
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t d, char *out, unsigned size) { return text(out, size, d->uuid); }
nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t d, char *out, unsigned size) { return text(out, size, d->name); }
nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t d, unsigned *out) GIVE(*out = d->minor)
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t d, unsigned *out) GIVE(if (d->figures) return d->figures; *out = d->watts * 1000)
nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t d, unsigned *out, unsigned *period) GIVE(*out = d->util / 10; *period = 1000)
nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t d, unsigned *out, unsigned *period) GIVE(*out = d->util / 20; *period = 1000)

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t d, nvmlPciInfo_t *out) GIVE(*out = (nvmlPciInfo_t){.bus = 0x1a + d->index})
nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t d, unsigned *out) GIVE(*out = d->vitals.width)
nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t d, unsigned *out) GIVE(*out = 16)
nvmlReturn_t nvmlDeviceGetPowerManagementMode(nvmlDevice_t d, nvmlEnableState_t *out) GIVE(*out = d->vitals.managed)
nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t d, unsigned *out) GIVE(*out = d->vitals.limit * 1000)
nvmlReturn_t nvmlDeviceGetRetiredPagesPendingStatus(nvmlDevice_t d, nvmlEnableState_t *out) GIVE(*out = d->vitals.retiring)

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t d, nvmlTemperatureThresholds_t type, unsigned *out)
  GIVE(*out = type == NVML_TEMPERATURE_THRESHOLD_SLOWDOWN ? d->vitals.slowdown : 0)

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t d, nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter, unsigned long long *out)
  GIVE(*out = type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED && counter == NVML_VOLATILE_ECC ? d->vitals.ecc : 99)

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t d, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed)
  GIVE(*corrected = *uncorrected = 2; *pending = d->vitals.remapping; *failed = d->vitals.remap_failed)

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t d, unsigned link, nvmlEnableState_t *out) {
  if (link >= 12) return NVML_ERROR_INVALID_ARGUMENT;
  GIVE(*out = link < (unsigned)d->vitals.links)
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t d, nvmlTemperatureSensors_t sensor, unsigned *out) {
  if (sensor != NVML_TEMPERATURE_GPU) return NVML_ERROR_INVALID_ARGUMENT;
  GIVE(if (d->figures) return d->figures; *out = d->celsius)
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t d, nvmlUtilization_t *out) {
  if (d->migs) return NVML_ERROR_NOT_SUPPORTED;
  GIVE(out->gpu = d->util; out->memory = d->copy)
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t d, nvmlMemory_t *out)
  GIVE(out->total = MIB(d->total); out->used = MIB(d->used + RESERVED_MIB); out->free = out->total - out->used)

/* Only the fields that all three entry types share, and the instance where the type has one. */
static void put(void *entries, size_t size, unsigned at, const struct process *p) {
  nvmlProcessDetail_v1_t entry = {.pid = p->pid, .usedGpuMemory = MIB(p->mib), .gpuInstanceId = p->gi, .computeInstanceId = p->ci};
  memcpy((char *)entries + at * size, &entry, size);
}

static unsigned add_holders(nvmlDevice_t d, void *entries, size_t size, unsigned room, unsigned found) {
  glob_t open_files;
  char target[PATH_MAX];
  if (glob("/proc/[0-9]*/fd/3", 0, NULL, &open_files) != 0) return found;
  for (size_t i = 0; i < open_files.gl_pathc; i++) {
    ssize_t length = readlink(open_files.gl_pathv[i], target, sizeof target - 1);
    target[length < 0 ? 0 : length] = 0;
    if (strstr(target, d->uuid)) {
      struct process p = {.pid = atoi(open_files.gl_pathv[i] + strlen("/proc/")), .mib = 1024, .gi = -1, .ci = -1};
      if (found++ < room) put(entries, size, found - 1, &p);
    }
  }
  globfree(&open_files);
  return found;
}

static nvmlReturn_t list(nvmlDevice_t d, char type, unsigned *count, void *entries, size_t size) {
  READY;
  for (; hang; reload()) usleep(50000);
  if (slow && type == 'C') usleep(slow * 1000);
  if (d->fault) return d->fault;
  unsigned room = *count, found = 0;
  for (struct process *p = processes; p < processes + process_count; p++) {
    if (p->gpu == d->index && p->type == type && found++ < room) put(entries, size, found - 1, p);
  }
  *count = d->holders && type == 'C' ? add_holders(d, entries, size, room, found) : found;
  return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

#define LIST(name, type, declared, written) \
  nvmlReturn_t name(nvmlDevice_t d, unsigned *count, declared *entries) { return list(d, type, count, entries, sizeof(written)); }

LIST(nvmlDeviceGetComputeRunningProcesses, 'C', nvmlProcessInfo_v1_t, nvmlProcessInfo_v1_t)
LIST(nvmlDeviceGetGraphicsRunningProcesses, 'G', nvmlProcessInfo_v1_t, nvmlProcessInfo_v1_t)

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t d, nvmlProcessUtilizationSample_t *samples, unsigned *count, unsigned long long since) {
  READY;
  if (d->migs) return NVML_ERROR_NOT_SUPPORTED;
  struct timespec clock;
  clock_gettime(CLOCK_REALTIME, &clock);
  unsigned long long now = clock.tv_sec * 1000000ULL + clock.tv_nsec / 1000;
  unsigned room = *count, found = 0;
  for (struct process *p = processes; now > since && p < processes + process_count; p++) {
    if (p->gpu == d->index && p->sm + p->copy + p->enc + p->dec > 0 && found++ < room) {
      samples[found - 1] = (nvmlProcessUtilizationSample_t){
          .pid = p->pid, .timeStamp = now, .smUtil = p->sm, .memUtil = p->copy, .encUtil = p->enc, .decUtil = p->dec};
    }
  }
  *count = found;
  return found > room ? NVML_ERROR_INSUFFICIENT_SIZE : found ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

#ifndef BEFORE_R460

#ifdef EARLY_R535
typedef nvmlProcessDetail_v1_t written_t;
#else
typedef nvmlProcessInfo_t written_t;
nvmlReturn_t nvmlDeviceGetRunningProcessDetailList(nvmlDevice_t d, nvmlProcessDetailList_t *out) { return NVML_ERROR_NOT_SUPPORTED; }
#endif
nvmlReturn_t nvmlDeviceGetConfComputeMemSizeInfo(nvmlDevice_t d, nvmlConfComputeMemSizeInfo_t *out) { return NVML_ERROR_NOT_SUPPORTED; }

LIST(nvmlDeviceGetComputeRunningProcesses_v3, 'C', nvmlProcessInfo_t, written_t)
LIST(nvmlDeviceGetGraphicsRunningProcesses_v3, 'G', nvmlProcessInfo_t, written_t)
LIST(nvmlDeviceGetMPSComputeRunningProcesses_v3, 'M', nvmlProcessInfo_t, written_t)

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t d, nvmlMemory_v2_t *out) {
  if (out->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  GIVE(out->total = MIB(d->total); out->reserved = MIB(RESERVED_MIB); out->used = MIB(d->used);
       out->free = out->total - out->used - out->reserved)
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t d, unsigned link, nvmlIntNvLinkDeviceType_t *out)
  GIVE(*out = link >= (unsigned)d->vitals.links ? NVML_NVLINK_DEVICE_TYPE_UNKNOWN : d->switched ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU)

/* The call succeeds even where its field does not. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t d, int count, nvmlFieldValue_t *fields) {
  READY;
  for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
    field->nvmlReturn = field->fieldId == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION && d->recovery >= 0 ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    field->value.uiVal = d->recovery;
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t d, nvmlGpuFabricInfoV_t *out) {
  int newest = out->version == nvmlGpuFabricInfo_v3;
  if (newest ? d->fabric_summary < 0 : out->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  GIVE(out->state = d->fabric; out->status = d->fabric_status; if (newest) out->healthSummary = d->fabric_summary)
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t d, unsigned long long *millijoules) {
  struct timespec up;
  clock_gettime(CLOCK_MONOTONIC, &up);
  GIVE(*millijoules = (up.tv_sec * 1000ULL + up.tv_nsec / 1000000) * d->watts)
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t d, unsigned *current, unsigned *pending) GIVE(*current = *pending = d->migs > 0)
nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t d, unsigned *out) GIVE(*out = MAX_MIG)
nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t d, unsigned *out) GIVE(*out = d->gi)
nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t d, unsigned *out) GIVE(*out = d->ci)

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t d, nvmlDeviceAttributes_t *out)
  GIVE(*out = ((nvmlDeviceAttributes_t){.gpuInstanceSliceCount = d->slices, .computeInstanceSliceCount = d->slices}))

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t d, unsigned slot, nvmlDevice_t *out) {
  if (slot >= (unsigned)d->migs) return NVML_ERROR_NOT_FOUND;
  GIVE(*out = &migs[d->index][slot])
}

#endif
