/*
 * Stands in for NVIDIA's kernel module below NVIDIA's own libnvidia-ml, which loads it by LD_PRELOAD.
 * It has one Turing GPU. A process uses it by holding a file named by its UUID as descriptor 3.
 *
 * Build it with -DUUID and -DVERSION, the library's. Numbers and layouts are those of the module's
 * published interface (open-gpu-kernel-modules), for x86-64.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { GPU = 0x2100, BUS = 0x21, TESLA_T4 = 0x1eb810de, COMPUTE_CLASS = 0xc5c0, GRAPHICS_CLASS = 0xc597 };
enum { NOT_SUPPORTED = 0x56, MOST_PIDS = 950, PROCESS_MIB = 300, TOTAL_KIB = 15 << 20 };

struct pair { uint32_t index, value; };
struct pids { uint32_t kind, class, count, pid[MOST_PIDS]; };
struct pid_info { uint32_t pid, index, result, unused; uint64_t bytes, others[5], instance; };
struct card { uint32_t valid, domain, bus, pci_id, gpu, unused[9], minor; };
struct version { uint32_t size; char *text[3]; };
struct allocation { uint32_t client, parent, handle; };
struct control { uint32_t client, object, command, flags; void *data; uint32_t size, status; };

static int minor_number(const char *path) {
  return strcmp(path, "/dev/nvidiactl") == 0 ? 255 : strcmp(path, "/dev/nvidia0") == 0 ? 0 : -1;
}

/* A device is an empty file in memory, known by a seal that nothing else sets. */
int open(const char *path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  int mode = va_arg(more, int);
  va_end(more);
  if (minor_number(path) < 0) return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
  int fd = memfd_create(path, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  fcntl(fd, F_ADD_SEALS, F_SEAL_GROW);
  return fd;
}
int open64(const char *, int, ...) __attribute__((alias("open")));

int __xstat(int abi, const char *path, struct stat *out) {
  if (minor_number(path) < 0) return syscall(SYS_newfstatat, AT_FDCWD, path, out, 0);
  memset(out, 0, sizeof *out);
  out->st_mode = S_IFCHR | 0666;
  out->st_rdev = makedev(195, minor_number(path));
  return 0;
}
int __xstat64(int, const char *, struct stat *) __attribute__((alias("__xstat")));

int __xmknod(int abi, const char *path, mode_t mode, dev_t *device) {
  errno = EPERM;
  return -1;
}

FILE *fopen(const char *path, const char *mode) {
  char *text = strcmp(path, "/proc/modules") == 0                ? "nvidia 1 0 - Live 0x0\n"
               : strcmp(path, "/proc/driver/nvidia/params") == 0 ? "ModifyDeviceFiles: 0\n"
                                                                 : NULL;
  FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
  return text ? fmemopen(text, strlen(text), "r") : real(path, mode);
}

/* Like the module, it sees only the caller's PID namespace. */
static void find_users(struct pids *out) {
  glob_t found = {0};
  out->count = 0;
  if (out->class == COMPUTE_CLASS) glob("/proc/[0-9]*/fd/3", GLOB_NOSORT, NULL, &found);
  for (size_t i = 0; i < found.gl_pathc && out->count < MOST_PIDS; i++) {
    char target[256] = {0};
    if (readlink(found.gl_pathv[i], target, sizeof target - 1) > 0 && strstr(target, UUID)) {
      out->pid[out->count++] = atoi(found.gl_pathv[i] + strlen("/proc/"));
    }
  }
  globfree(&found);
}

static void write_uuid(uint32_t *words) {
  unsigned char *out = (unsigned char *)&words[3];
  if (!(words[1] & 2)) {
    words[2] = sprintf((char *)out, "%s", UUID);
    return;
  }
  words[2] = 16;
  for (const char *digits = &UUID[4]; *digits; digits += 2) {
    digits += *digits == '-';
    sscanf(digits, "%2hhx", out++);
  }
}

static uint32_t answer(const struct control *call) {
  static const uint32_t need_no_data[] = {0x202,    0x215,    0x216,    0x279,      0x289,
                                          0x800289, 0x80028e, 0x800294, 0x20800102, 0x20800406};
  uint32_t *words = call->data;
  switch (call->command) {
    case 0x101: {
      struct version *version = call->data;
      version->size = 32;
      for (int i = 0; i < 3; i++) {
        if (version->text[i]) strcpy(version->text[i], VERSION);
      }
      return 0;
    }
    case 0x201: /* The attached GPUs, */
    case 0x214: /* and the probed ones. */
      memset(words, -1, call->size);
      words[0] = GPU;
      return 0;
    case 0x21b:
      words[2] = BUS;
      return 0;
    case 0x800292:
      memcpy(words, (uint32_t[]){2, COMPUTE_CLASS, GRAPHICS_CLASS}, 12);
      return 0;
    case 0x20800110:
      strcpy((char *)&words[1], "Tesla T4");
      return 0;
    case 0x2080014a:
      write_uuid(words);
      return 0;
    case 0x2080018d:
      find_users(call->data);
      return 0;
    case 0x2080018e:
      for (struct pid_info *first = (void *)&words[2], *each = first; each < first + words[0]; each++) {
        *each = (struct pid_info){each->pid, each->index, .bytes = PROCESS_MIB << 20, .instance = -1};
      }
      return 0;
    case 0x20801303: /* Memory: the total (8), the heap (9) and what is free of it (22). */
      for (struct pair *first = (void *)&words[1], *each = first; each < first + words[0]; each++) {
        each->value = each->index == 8 || each->index == 9 || each->index == 22 ? TOTAL_KIB : 0;
      }
      return 0;
    case 0x20801701: /* The architecture. */
      memcpy(words, (uint32_t[]){0x160, 4}, 8);
      return 0;
    case 0x20801801:
      words[0] = TESLA_T4;
      return 0;
  }
  for (size_t i = 0; i < sizeof need_no_data / sizeof *need_no_data; i++) {
    if (call->command == need_no_data[i]) return 0;
  }
  return NOT_SUPPORTED;
}

int ioctl(int fd, unsigned long request, ...) {
  static uint32_t next_handle = 0xc1d00001;
  va_list more;
  va_start(more, request);
  void *data = va_arg(more, void *);
  va_end(more);
  uint32_t *words = data;
  if (_IOC_TYPE(request) != 'F' || fcntl(fd, F_GET_SEALS) != F_SEAL_GROW) {
    return syscall(SYS_ioctl, fd, request, data);
  }
  if (_IOC_NR(request) == 210) { /* The library's version is recognised. */
    words[1] = 1;
  } else if (_IOC_NR(request) == 200) {
    memset(data, 0, _IOC_SIZE(request));
    *(struct card *)data = (struct card){.valid = 1, .bus = BUS, .pci_id = TESLA_T4, .gpu = GPU};
  } else if (_IOC_NR(request) == 0x2b) { /* An allocation. Its status follows its parameters. */
    struct allocation *object = data;
    if (object->handle == 0) object->handle = __atomic_fetch_add(&next_handle, 1, __ATOMIC_RELAXED);
    words[_IOC_SIZE(request) == 48 ? 10 : 7] = 0;
  } else if (_IOC_NR(request) == 0x29) { /* A release. */
    words[3] = 0;
  } else if (_IOC_NR(request) == 0x2a) {
    ((struct control *)data)->status = answer(data);
  }
  return 0;
}
