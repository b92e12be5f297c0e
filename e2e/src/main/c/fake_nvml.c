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
 *   asleep GPU LINKS          so many of the NVLinks that are not up only sleep
 *   margin GPU CELSIUS        it gives this margin in place of a slowdown point, as from Ada on
 *   throttled GPU MASK        the reasons for its clocks
 *   sram GPU                  its SRAM is past the threshold
 *   hopper GPU SM_PERCENT     it has GPM; under MIG, an instance's SM activity is this plus its id
 *   blackwell GPU             only the newer call gives utilization by process
 *   refuse FUNCTION CODE      each call of it fails so; a field is named by its number
 *   stall FUNCTION            each call of it blocks until this line goes
 *   count FUNCTION            each call of it adds its name to the file fake-nvml.calls
 *   process GPU C|G|M PID MIB GI CI SM COPY ENC DEC      (-1: not known)
 *   holders GPU               so does each process whose descriptor 3 is a file named by its UUID
 *
 * Like the driver, it sees holders only in its caller's PID namespace, and refuses to start once the
 * driver is not the one that it was loaded with. It aborts on a GPM sample that is misused, and says so
 * if one is left at the shutdown. -DR535, -DEARLY_R535 and -DBEFORE_R460 give those drivers' symbols and
 * entry sizes.
 */
#define _GNU_SOURCE
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <nvml.h>
#include <math.h>
#include <pthread.h>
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
  int asleep, margin, throttled, sram, hopper, sm, blackwell;
  struct vitals vitals;
};

static struct nvmlDevice_st gpus[MAX_GPUS], migs[MAX_GPUS][MAX_MIG];
static struct process processes[MAX_PROCESSES];
static int gpu_count, process_count, init_code, hang, slow, initialized;
static char driver[80], loaded_with[80];

/* What the lines refuse, stall and count say of one function. */
struct rule { char function[80]; int code, stall, count; };
static struct rule rules[64];
static int rule_count, samples;
static char folder[PATH_MAX - 32];
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static int parse_card(const char *line) {
  int gpu, value;
  if (sscanf(line, "asleep %d %d", &gpu, &value) == 2) {
    gpus[gpu].asleep = value;
  } else if (sscanf(line, "margin %d %d", &gpu, &value) == 2) {
    gpus[gpu].margin = value;
  } else if (sscanf(line, "throttled %d %d", &gpu, &value) == 2) {
    gpus[gpu].throttled = value;
  } else if (sscanf(line, "sram %d", &gpu) == 1) {
    gpus[gpu].sram = 1;
  } else if (sscanf(line, "hopper %d %d", &gpu, &value) == 2) {
    gpus[gpu].hopper = 1;
    gpus[gpu].sm = value;
  } else if (sscanf(line, "blackwell %d", &gpu) == 1) {
    gpus[gpu].blackwell = 1;
  } else {
    return 0;
  }
  return 1;
}

static int parse_rule(const char *line) {
  struct rule rule = {0};
  rule.stall = sscanf(line, "stall %79s", rule.function) == 1;
  rule.count = sscanf(line, "count %79s", rule.function) == 1;
  if (!rule.stall && !rule.count && sscanf(line, "refuse %79s %d", rule.function, &rule.code) != 2) return 0;
  rules[rule_count++] = rule;
  return 1;
}

static void parse(const char *line) {
  struct nvmlDevice_st d = {.index = gpu_count, .slices = 1, .vitals = {12, 16, 1, 400, 89}};
  struct vitals v;
  struct process p;
  int gpu, code;
  if (sscanf(line, "gpu %95s %d %d %d %d %d %d %d %95[^\n]", d.uuid, &d.minor, &d.total, &d.used,
             &d.util, &d.copy, &d.celsius, &d.watts, d.name) == 9) {
    gpus[gpu_count++] = d;
  } else if (sscanf(line, "mig %d %95s %d %d %d %d", &gpu, d.uuid, &d.gi, &d.ci, &d.total, &d.slices) >= 5) {
    d.used = d.gi;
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
  } else if (!parse_card(line) && !parse_rule(line) && sscanf(line, "init %d", &init_code) != 1 && sscanf(line, "driver %79s", driver) != 1) {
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
    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
    snprintf(path, sizeof path, "%s/fake-nvml.state", folder);
  }
  if (stat(path, &now) != 0) {
    init_code = NVML_ERROR_DRIVER_NOT_LOADED;
    return;
  }
  if (now.st_ino == seen.st_ino && memcmp(&now.st_ctim, &seen.st_ctim, sizeof now.st_ctim) == 0) return;
  seen = now;
  FILE *file = fopen(path, "r");
  gpu_count = process_count = init_code = hang = slow = rule_count = 0;
  while (fgets(line, sizeof line, file)) parse(line);
  fclose(file);
}

/* As in the real library, other threads go on while one waits. */
static void doze(int microseconds) {
  pthread_mutex_unlock(&lock);
  usleep(microseconds);
  pthread_mutex_lock(&lock);
}

static struct rule rule_for(const char *function) {
  struct rule all = {0};
  for (struct rule *each = rules; each < rules + rule_count; each++) {
    if (strcmp(each->function, function) == 0) all = (struct rule){"", all.code | each->code, all.stall | each->stall, all.count | each->count};
  }
  return all;
}

static nvmlReturn_t obey(const char *function) {
  if (!initialized) return NVML_ERROR_UNINITIALIZED;
  if (rule_for(function).count) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/fake-nvml.calls", folder);
    FILE *calls = fopen(path, "a");
    fprintf(calls, "%s\n", function);
    fclose(calls);
  }
  for (; rule_for(function).stall; reload()) doze(50000);
  return rule_for(function).code;
}

static void unlock(int *unused) { pthread_mutex_unlock(&lock); }

#define LOCKED __attribute__((cleanup(unlock))) int held = pthread_mutex_lock(&lock)
#define READY LOCKED; nvmlReturn_t refusal = obey(__func__); if (refusal) return refusal
#define GIVE(statement) { READY; statement; return NVML_SUCCESS; }

static nvmlReturn_t text(char *out, unsigned size, const char *value) {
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
  LOCKED;
  if (getenv("REAL_NVML")) start_real(getenv("REAL_NVML"));
  reload();
  if (init_code) return init_code;
  if (!*loaded_with) strcpy(loaded_with, driver);
  if (strcmp(loaded_with, driver) != 0) return NVML_ERROR_LIB_RM_VERSION_MISMATCH;
  initialized++;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void)
  GIVE(if (--initialized == 0 && samples) fprintf(stderr, "fake NVML: shut down with %d GPM samples not freed\n", samples))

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
  GIVE(if (index >= (unsigned)gpu_count) return NVML_ERROR_INVALID_ARGUMENT; *device = &gpus[index])
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *out, unsigned size) { READY; return text(out, size, driver); }
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t d, char *out, unsigned size) { READY; return text(out, size, d->uuid); }
nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t d, char *out, unsigned size) { READY; return text(out, size, d->name); }
nvmlReturn_t nvmlDeviceGetBoardPartNumber(nvmlDevice_t d, char *out, unsigned size) { READY; return text(out, size, "692-2G506-0200-002"); }
nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t d, char *out, unsigned size) { READY; return text(out, size, "92.00.36.00.02"); }
nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t d, char *out, unsigned size) GIVE(snprintf(out, size, "165000000000%d", d->index))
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
  GIVE(if (d->margin) return NVML_ERROR_NOT_SUPPORTED; *out = type == NVML_TEMPERATURE_THRESHOLD_SLOWDOWN ? d->vitals.slowdown : 0)

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t d, nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter, unsigned long long *out)
  GIVE(*out = counter != NVML_VOLATILE_ECC ? 99 : type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? d->vitals.ecc : 7)

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t d, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed)
  GIVE(if (d->migs) return NVML_ERROR_NOT_SUPPORTED; *corrected = 4; *uncorrected = 2; *pending = d->vitals.remapping; *failed = d->vitals.remap_failed)

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t d, unsigned link, nvmlEnableState_t *out) {
  GIVE(if (link >= 12 && link >= (unsigned)d->vitals.links) return NVML_ERROR_INVALID_ARGUMENT; *out = link < (unsigned)d->vitals.links)
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t d, nvmlTemperatureSensors_t sensor, unsigned *out) {
  if (sensor != NVML_TEMPERATURE_GPU) return NVML_ERROR_INVALID_ARGUMENT;
  GIVE(if (d->figures) return d->figures; *out = d->celsius)
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t d, nvmlUtilization_t *out) {
  GIVE(if (d->migs) return NVML_ERROR_NOT_SUPPORTED; out->gpu = d->util; out->memory = d->copy)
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
  for (; hang; reload()) doze(50000);
  if (slow && type == 'C') doze(slow * 1000);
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

static nvmlReturn_t sample(nvmlDevice_t d, nvmlProcessUtilizationSample_t *samples, unsigned *count, unsigned long long since) {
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

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t d, nvmlProcessUtilizationSample_t *samples, unsigned *count, unsigned long long since) {
  READY;
  return d->blackwell ? NVML_ERROR_NOT_SUPPORTED : sample(d, samples, count, since);
}

/* Each of these figures differs from the others, so that a test can tell them apart. */
nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t d, nvmlClockType_t type, unsigned *out) GIVE(*out = ((unsigned[]){1400, 1410, 1593, 1275})[type])
nvmlReturn_t nvmlDeviceGetApplicationsClock(nvmlDevice_t d, nvmlClockType_t type, unsigned *out) GIVE(*out = ((unsigned[]){1150, 1155, 1512, 0})[type])
nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t d, nvmlPstates_t *out) GIVE(*out = NVML_PSTATE_2)
nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t d, unsigned *out) GIVE(*out = 35)
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t d, unsigned long long *out) GIVE(*out = d->throttled)
nvmlReturn_t nvmlDeviceGetBAR1MemoryInfo(nvmlDevice_t d, nvmlBAR1Memory_t *out) GIVE(*out = ((nvmlBAR1Memory_t){MIB(256), MIB(254), MIB(2)}))
nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t d, nvmlPcieUtilCounter_t counter, unsigned *out) GIVE(*out = counter == NVML_PCIE_UTIL_TX_BYTES ? 100 : 200)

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

static nvmlReturn_t fill(nvmlDevice_t d, nvmlFieldValue_t *field) {
  struct timespec up;
  clock_gettime(CLOCK_MONOTONIC, &up);
  unsigned id = field->fieldId, links = d->vitals.links;
  field->value.ullVal = ~0ULL;
#define AS(type, member, number) (field->valueType = NVML_VALUE_TYPE_##type, field->value.member = (number), NVML_SUCCESS)
  switch (id) {
    case NVML_FI_DEV_GET_GPU_RECOVERY_ACTION: return d->recovery < 0 ? NVML_ERROR_NOT_SUPPORTED : AS(UNSIGNED_INT, uiVal, d->recovery);
    case NVML_FI_DEV_MEMORY_TEMP: return AS(UNSIGNED_INT, uiVal, d->celsius + 6);
    case NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT: return d->margin ? AS(SIGNED_INT, siVal, -2) : NVML_ERROR_NOT_SUPPORTED;
    case NVML_FI_DEV_RETIRED_SBE: return AS(UNSIGNED_INT, uiVal, 3);
    case NVML_FI_DEV_RETIRED_DBE: return AS(UNSIGNED_INT, uiVal, 1);
    case NVML_FI_DEV_PCIE_REPLAY_COUNTER: return AS(UNSIGNED_INT, uiVal, 5);
    case NVML_FI_DEV_NVLINK_GET_STATE:
      return AS(UNSIGNED_INT, uiVal, field->scopeId < links ? NVML_NVLINK_STATE_ACTIVE
                                     : field->scopeId < links + d->asleep ? NVML_NVLINK_STATE_SLEEP : NVML_NVLINK_STATE_INACTIVE);
    case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX: /* 1,000 KiB a second in all, and twice that the other way. */
    case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX:
      return AS(UNSIGNED_LONG_LONG, ullVal,
                field->scopeId != UINT_MAX ? 0 : (up.tv_sec * 1000ULL + up.tv_nsec / 1000000) * (1 + id - NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX));
    case NVML_FI_DEV_PERF_POLICY_POWER ... NVML_FI_DEV_PERF_POLICY_RELIABILITY: /* As many seconds as the field's number. */
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN ... NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN:
      return AS(UNSIGNED_LONG_LONG, ullVal, id * 1000000000ULL);
    default: return NVML_ERROR_NOT_SUPPORTED;
  }
}

/* The call succeeds even where its field does not. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t d, int count, nvmlFieldValue_t *fields) {
  READY;
  for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
    char number[16];
    snprintf(number, sizeof number, "%u", field->fieldId);
    field->nvmlReturn = obey(number) ?: fill(d, field);
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t d, unsigned long long *out) GIVE(*out = d->throttled)
nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t d, nvmlGpuFabricInfo_t *out) GIVE(out->state = d->fabric; out->status = d->fabric_status)

nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(nvmlDevice_t d, nvmlEccSramErrorStatus_t *out) {
  if (out->version != nvmlEccSramErrorStatus_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  GIVE(*out = ((nvmlEccSramErrorStatus_t){.version = out->version, .aggregateCor = 9, .bThresholdExceeded = d->sram}))
}

#if !defined R535 && !defined EARLY_R535
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t d, nvmlGpuFabricInfoV_t *out) {
  READY;
  int newest = out->version == nvmlGpuFabricInfo_v3;
  if (newest ? d->fabric_summary < 0 : out->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  out->state = d->fabric;
  out->status = d->fabric_status;
  if (newest) out->healthSummary = d->fabric_summary;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t d, nvmlMarginTemperature_t *out) {
  if (out->version != nvmlMarginTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  GIVE(if (!d->margin) return NVML_ERROR_NOT_SUPPORTED; out->marginTemperature = d->margin)
}

nvmlReturn_t nvmlDeviceGetProcessesUtilizationInfo(nvmlDevice_t d, nvmlProcessesUtilizationInfo_t *out) {
  static nvmlProcessUtilizationSample_t found[MAX_PROCESSES];
  READY;
  if (out->version != nvmlProcessesUtilizationInfo_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  if (!out->procUtilArray) out->processSamplesCount = 0;
  nvmlReturn_t code = sample(d, found, &out->processSamplesCount, out->lastSeenTimeStamp);
  for (unsigned i = 0; code == NVML_SUCCESS && i < out->processSamplesCount; i++) {
    out->procUtilArray[i] = (nvmlProcessUtilizationInfo_v1_t){.timeStamp = found[i].timeStamp, .pid = found[i].pid,
        .smUtil = found[i].smUtil, .memUtil = found[i].memUtil, .encUtil = found[i].encUtil, .decUtil = found[i].decUtil};
  }
  return code;
}
#endif

struct nvmlGpmSample_st { nvmlDevice_t card; int instance; double seconds; };

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *out) GIVE(*out = calloc(1, sizeof **out); samples++)
nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) GIVE(free(sample); samples--)

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t d, nvmlGpmSupport_t *out) {
  if (out->version != NVML_GPM_SUPPORT_VERSION) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  GIVE(out->isSupportedDevice = d->hopper)
}

static nvmlReturn_t take(nvmlDevice_t d, int instance, nvmlGpmSample_t sample) {
  struct timespec up;
  clock_gettime(CLOCK_MONOTONIC, &up);
  *sample = (struct nvmlGpmSample_st){d, instance, up.tv_sec + up.tv_nsec / 1e9};
  return d->hopper ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t d, nvmlGpmSample_t sample) { READY; return take(d, 0, sample); }
nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t d, unsigned instance, nvmlGpmSample_t sample) { READY; return take(d, instance, sample); }

/* The engine is at work all the time, FP64 is NaN, and any other metric but the SMs' has its own id as its value. */
nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *request) {
  READY;
  if (request->version != NVML_GPM_METRICS_GET_VERSION) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  nvmlGpmSample_t first = request->sample1, second = request->sample2;
  if (first->card != second->card || first->instance != second->instance || second->seconds - first->seconds <= 0.1) {
    fprintf(stderr, "fake NVML: GPM samples of different devices, or not 100 ms apart\n");
    abort();
  }
  for (nvmlGpmMetric_t *metric = request->metrics; metric < request->metrics + request->numMetrics; metric++) {
    unsigned id = metric->metricId;
    metric->nvmlReturn = first->instance && id >= NVML_GPM_METRIC_PCIE_TX_PER_SEC ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
    metric->value = id == NVML_GPM_METRIC_GRAPHICS_UTIL ? 100
                    : id == NVML_GPM_METRIC_SM_UTIL     ? first->card->sm + first->instance
                    : id == NVML_GPM_METRIC_FP64_UTIL   ? NAN : id;
  }
  return NVML_SUCCESS;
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
  GIVE(if (slot >= (unsigned)d->migs) return NVML_ERROR_NOT_FOUND; *out = &migs[d->index][slot])
}

#endif
